#include "client/outbox.h"

#include "base/error.h"
#include "base/minmax.h"
#include "base/prefetch.h"
#include "wire/writer.h"

#include <assert.h>
#include <stdlib.h>

/* Large enough that waking the sender and one send cost little beside the steps that filled it. */
#define BATCH_BYTES ((size_t)256 << 10)
/* Batches are reused, since the page faults of a new one cost more than filling it. */
#define MAX_SPARES 64

void outbox_init(struct outbox *outbox, size_t limit_bytes) {
    *outbox = (struct outbox){.batch_bytes = smaller(limit_bytes / 4, BATCH_BYTES)};
}

static void free_chunks(struct chunk *chunk) {
    while (chunk) {
        struct chunk *next = chunk->next;
        free(chunk);
        chunk = next;
    }
}

void outbox_clear(struct outbox *outbox) {
    free_chunks(outbox->head);
    free_chunks(outbox->spares);
    *outbox = (struct outbox){.batch_bytes = outbox->batch_bytes};
}

RARELY_CALLED static struct chunk *add_chunk(struct outbox *outbox, enum chunk_kind kind,
                                             size_t size, uint64_t seq_before) {
    size_t capacity = kind == CHUNK_BATCH ? larger(size, outbox->batch_bytes) : 0;
    struct chunk *chunk = outbox->spares;
    if (chunk && capacity == outbox->batch_bytes) {
        outbox->spares = chunk->next;
        outbox->spare_count--;
    } else {
        chunk = malloc(sizeof *chunk + capacity);
    }
    if (!chunk) {
        return NULL;
    }
    *chunk = (struct chunk){
        .kind = kind, .seq_before = seq_before, .capacity = capacity, .bytes = chunk->room};
    if (outbox->tail) {
        outbox->tail->next = chunk;
    } else {
        outbox->head = outbox->unsent = chunk;
    }
    outbox->tail = chunk;
    return chunk;
}

bool outbox_add(struct outbox *outbox, enum chunk_kind kind, const uint8_t *bytes, size_t size,
                uint64_t seq_before, uint64_t seq_after) {
    struct chunk *chunk = outbox->tail;
    if (!chunk || kind != CHUNK_BATCH || chunk->kind != kind ||
        chunk->capacity - chunk->size < size) {
        chunk = add_chunk(outbox, kind, size, seq_before);
    }
    if (!chunk) {
        return false;
    }
    if (kind == CHUNK_BATCH) {
        memcpy(chunk->room + chunk->size, bytes, size);
        outbox->buffered_bytes += size;
        /* Unlocking the run waits for the copy, so the next message's memory is sent for now. */
        size_t end = chunk->size + size;
        prefetch_to_write(chunk->room + end,
                          smaller(size + CACHE_LINE_BYTES, chunk->capacity - end));
    } else {
        chunk->bytes = bytes;
    }
    chunk->size += size;
    chunk->seq_after = seq_after;
    return true;
}

struct outbox_span outbox_next(struct outbox *outbox) {
    struct chunk *chunk = outbox->unsent;
    if (!chunk) {
        return (struct outbox_span){0};
    }
    if (outbox->unsent_offset == chunk->size && chunk->next) {
        chunk = outbox->unsent = chunk->next;
        outbox->unsent_offset = 0;
    }
    return (struct outbox_span){chunk->bytes + outbox->unsent_offset,
                                chunk->size - outbox->unsent_offset, chunk->seq_after,
                                outbox->stored_steps};
}

void outbox_mark_sent(struct outbox *outbox, size_t size) {
    assert(outbox->unsent && outbox->unsent_offset + size <= outbox->unsent->size);
    outbox->unsent_offset += size;
    outbox->stored_steps = 0;
}

static void release_head(struct outbox *outbox) {
    struct chunk *chunk = outbox->head;
    outbox->head = chunk->next;
    if (chunk->kind == CHUNK_BATCH) {
        outbox->buffered_bytes -= chunk->size;
    }
    if (!outbox->head) {
        assert(outbox->tail == chunk && outbox->buffered_bytes == 0);
        outbox->tail = NULL;
    }
    if (outbox->unsent == chunk) {
        outbox->unsent = chunk->next;
        outbox->unsent_offset = 0;
    }
    if (chunk->capacity == outbox->batch_bytes && outbox->spare_count < MAX_SPARES) {
        chunk->next = outbox->spares;
        outbox->spares = chunk;
        outbox->spare_count++;
    } else {
        free(chunk);
    }
}

void outbox_release(struct outbox *outbox, uint64_t durable_seq) {
    while (outbox->head && outbox->head->seq_after <= durable_seq &&
           (outbox->head != outbox->unsent || outbox->unsent_offset == outbox->head->size)) {
        release_head(outbox);
    }
}

void outbox_rewind(struct outbox *outbox, uint64_t durable_seq) {
    outbox->unsent = NULL;
    outbox_release(outbox, durable_seq);
    struct chunk *chunk = outbox->unsent = outbox->head;
    outbox->unsent_offset = 0;
    outbox->stored_steps = 0;
    /* The daemon may have the first few messages of this chunk, and a part of a stretch. */
    for (uint64_t seq = chunk ? chunk->seq_before : durable_seq; seq < durable_seq;) {
        const uint8_t *message = chunk->bytes + outbox->unsent_offset;
        if (wire_binary_steps(message) > durable_seq - seq) {
            outbox->stored_steps = (uint32_t)(durable_seq - seq);
            break;
        }
        seq += wire_binary_steps(message);
        outbox->unsent_offset += wire_binary_size(message);
    }
}
