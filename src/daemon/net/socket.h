/* Listening sockets and their addresses as text. No state is kept, so any thread may call these. */
#pragma once

#include "base/error.h"

#include <stdint.h>
#include <sys/socket.h>

/* Room for "[IPv6%interface]:port". */
#define SOCKET_NAME_SIZE 80

/*
 * A listening, non-blocking socket at HOST:PORT for the caller to close, or -1 with
 * ERROR_BAD_ADDRESS or ERROR_CANNOT_LISTEN. With `loopback_only`, any other address is
 * refused (ERROR_NEEDS_TOKENS) before it is bound.
 */
int socket_listen(const char *address, bool loopback_only, struct error *error);
/* The address that it is bound to, as HOST:PORT. Returns `name`. */
const char *socket_name(int fd, char name[SOCKET_NAME_SIZE]);
/* The same for any address, such as a peer's. */
const char *socket_format(const struct sockaddr_storage *address, char name[SOCKET_NAME_SIZE]);
