/* The floor for any receiver on libuv: it prints its port, then reads and discards. */
#include <stdio.h>
#include <stdlib.h>
#include <uv.h>

/* As much as the daemon reads at once. */
#define READ_BYTES (256U << 10)

static void lend_buffer(uv_handle_t *handle, size_t suggested, uv_buf_t *buffer) {
    static char bytes[READ_BYTES];
    (void)handle;
    (void)suggested;
    *buffer = uv_buf_init(bytes, sizeof bytes);
}

static void free_handle(uv_handle_t *handle) {
    free(handle);
}

static void discard(uv_stream_t *stream, ssize_t size, const uv_buf_t *buffer) {
    (void)buffer;
    if (size < 0) {
        uv_close((uv_handle_t *)stream, free_handle);
    }
}

static void accept_one(uv_stream_t *listener, int status) {
    uv_tcp_t *peer = status == 0 ? malloc(sizeof *peer) : NULL;
    if (!peer || uv_tcp_init(listener->loop, peer) || uv_accept(listener, (uv_stream_t *)peer) ||
        uv_read_start((uv_stream_t *)peer, lend_buffer, discard)) {
        exit(EXIT_FAILURE);
    }
}

int main(void) {
    uv_tcp_t listener;
    struct sockaddr_in address;
    if (uv_ip4_addr("127.0.0.1", 0, &address) || uv_tcp_init(uv_default_loop(), &listener) ||
        uv_tcp_bind(&listener, (struct sockaddr *)&address, 0) ||
        uv_listen((uv_stream_t *)&listener, SOMAXCONN, accept_one) ||
        uv_tcp_getsockname(&listener, (struct sockaddr *)&address, &(int){sizeof address})) {
        return EXIT_FAILURE;
    }
    printf("%d\n", ntohs(address.sin_port));
    fflush(stdout);
    return uv_run(uv_default_loop(), UV_RUN_DEFAULT);
}
