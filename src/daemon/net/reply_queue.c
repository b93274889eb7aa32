#include "daemon/net/reply_queue.h"

#include <assert.h>

/* An emptied queue keeps its memory only up to this size. */
#define KEPT_BYTES 4096

void reply_queue_hold(struct reply_queue *queue, uint64_t ticket) {
    if (queue->hold_count > 0 && queue->holds[queue->hold_count - 1].ticket == ticket) {
        return;
    }
    assert(queue->hold_count < COUNT_OF(queue->holds));
    assert(queue->hold_count == 0 || queue->holds[0].ticket < ticket);
    queue->holds[queue->hold_count].from = queue->bytes.size;
    queue->holds[queue->hold_count++].ticket = ticket;
}

void reply_queue_release(struct reply_queue *queue, uint64_t ticket) {
    while (queue->hold_count > 0 && queue->holds[0].ticket <= ticket) {
        queue->holds[0] = queue->holds[1];
        queue->hold_count--;
    }
}

void reply_queue_revoke(struct reply_queue *queue) {
    queue->bytes.size = reply_queue_ready(queue);
    queue->hold_count = 0;
}

size_t reply_queue_ready(const struct reply_queue *queue) {
    return queue->hold_count > 0 ? queue->holds[0].from : queue->bytes.size;
}

void reply_queue_sent(struct reply_queue *queue, size_t size) {
    assert(size <= reply_queue_ready(queue));
    buf_drop_front(&queue->bytes, size);
    for (uint32_t i = 0; i < queue->hold_count; i++) {
        queue->holds[i].from -= size;
    }
    if (queue->bytes.size == 0 && queue->bytes.capacity > KEPT_BYTES) {
        buf_free(&queue->bytes);
    }
}
