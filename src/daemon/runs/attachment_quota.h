/*
 * Foresees which of a run's attachments the store will drop, so that the reply which acknowledges
 * one can already say so. The store decides, and each commit corrects the count. Loop thread only.
 */
#pragma once

#include <stdint.h>

/* Starts as {0}. */
struct attachment_quota {
    uint64_t missing;         /* store_journal_missing_attachments, as of the last commit */
    uint64_t used_bytes;      /* as it will be once all that was accepted is stored */
    uint64_t unbatched_bytes; /* the part of that which no batch has taken yet */
    uint64_t dropped_bytes;   /* the smallest attachment that did not fit, and still would not */
};

/* Call it when an attachment's bytes start to arrive. */
static inline void quota_count(struct attachment_quota *quota, uint64_t limit_bytes,
                               uint64_t size) {
    if (quota->used_bytes + size <= limit_bytes) {
        quota->used_bytes += size;
        quota->unbatched_bytes += size;
    } else if (quota->dropped_bytes == 0 || size < quota->dropped_bytes) {
        quota->dropped_bytes = size;
    }
}

/* Call it when a batch is durable. Old episodes may have gone, and given their bytes back. */
static inline void quota_settle(struct attachment_quota *quota, uint64_t limit_bytes,
                                uint64_t stored_bytes) {
    quota->used_bytes = stored_bytes + quota->unbatched_bytes;
    if (quota->used_bytes + quota->dropped_bytes <= limit_bytes) {
        quota->dropped_bytes = 0;
    }
}
