/* The socket options that both ends of an ingest connection use. Any thread may call this. */
#pragma once

#include <stdint.h>

/*
 * Makes small writes go out at once. After `idle_s` of silence the kernel probes the peer every
 * `probe_interval_s`, and it drops a peer that has not answered for twice `idle_s`.
 */
void tcp_tune(int fd, uint32_t idle_s, uint32_t probe_interval_s);
