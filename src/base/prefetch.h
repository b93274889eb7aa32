/* Sending for memory ahead of its use. It changes nothing but how long that use takes. */
#pragma once

#include "base/minmax.h"

#include <stddef.h>

#define CACHE_LINE_BYTES 64
/* In a longer copy, the processor fetches ahead by itself. */
#define PREFETCH_MAX_BYTES ((size_t)1024)

/* For memory that will next be written, and has not been used for a while. */
static inline void prefetch_to_write(const void *start, size_t size) {
    for (size_t at = 0; at < smaller(size, PREFETCH_MAX_BYTES); at += CACHE_LINE_BYTES) {
        __builtin_prefetch((const char *)start + at, 1);
    }
}
