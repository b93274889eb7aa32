/* TCP sockets, without the loop. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/socket.h>

#define SOCKET_NAME_SIZE 80

/*
 * A listening, non-blocking socket at HOST:PORT, or -1. With `loopback_only`, any other address is
 * refused (ERROR_NEEDS_TOKENS) before it is bound.
 */
int socket_listen(const char *address, bool loopback_only, struct error *error);
/* The address that it is bound to, as HOST:PORT. Returns `name`. */
const char *socket_name(int fd, char name[SOCKET_NAME_SIZE]);
const char *socket_format(const struct sockaddr_storage *address, char name[SOCKET_NAME_SIZE]);
/* Replies go out at once, and the kernel drops a peer that has vanished for twice `timeout_s`. */
void socket_tune(int fd, uint32_t timeout_s);
