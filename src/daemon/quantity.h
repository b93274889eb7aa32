/* Counts, sizes and times as people write them: 4096, 1.5 GiB, 90d. */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum quantity {
    QUANTITY_COUNT,
    QUANTITY_BYTES,
    QUANTITY_SECONDS,
};

struct quantity_range {
    uint64_t min;
    uint64_t max;
};

/* A size or time other than 0 needs its unit, so that a slip cannot prune a store. */
bool quantity_parse(const char *text, enum quantity quantity, struct quantity_range range,
                    uint64_t *out, struct error *error);
