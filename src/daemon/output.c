#include "daemon/output.h"

#include <assert.h>

#define KEPT_BYTES 4096

void output_hold(struct output *output, uint64_t ticket) {
    if (output->hold_count > 0 && output->holds[output->hold_count - 1].ticket == ticket) {
        return;
    }
    assert(output->hold_count < COUNT_OF(output->holds));
    output->holds[output->hold_count].from = output->bytes.size;
    output->holds[output->hold_count++].ticket = ticket;
}

void output_release(struct output *output, uint64_t ticket) {
    while (output->hold_count > 0 && output->holds[0].ticket <= ticket) {
        output->holds[0] = output->holds[1];
        output->hold_count--;
    }
}

void output_revoke(struct output *output) {
    output->bytes.size = output_ready(output);
    output->hold_count = 0;
}

size_t output_ready(const struct output *output) {
    return output->hold_count > 0 ? output->holds[0].from : output->bytes.size;
}

void output_sent(struct output *output, size_t size) {
    buf_drop_front(&output->bytes, size);
    for (uint32_t i = 0; i < output->hold_count; i++) {
        output->holds[i].from -= size;
    }
    if (output->bytes.size == 0 && output->bytes.capacity > KEPT_BYTES) {
        buf_free(&output->bytes);
    }
}
