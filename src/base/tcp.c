#include "base/tcp.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

static void set_option(int fd, int level, int option, uint32_t value) {
    setsockopt(fd, level, option, &value, sizeof value);
}

void tcp_tune(int fd, uint32_t idle_s, uint32_t probe_interval_s) {
    set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
    set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, idle_s);
    set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, probe_interval_s);
    set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, 2 * idle_s * 1000);
}
