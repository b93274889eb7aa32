/*
 * An episode's outcome: named numbers, such as its return, that the sender notes and no rule reads.
 * Names are borrowed from wherever the values came from. Any thread may call these.
 */
#pragma once

#include "base/buf.h"

/* In one note, and in one outcome. Room for every term of a reward, in at most 9 KB a world. */
#define OUTCOME_MAX_VALUES 64
#define OUTCOME_MAX_NAME_BYTES 128

struct outcome_value {
    const char *name;
    double value;
};

/* Refuses a count that is past OUTCOME_MAX_VALUES, with ERROR_TOO_LARGE. */
bool outcome_check_count(uint64_t count, struct error *error);
/* Appends the values as a binary note and a world's state hold them. See proto/wire.md. */
void outcome_encode(const struct outcome_value *values, size_t count, struct buf *out);
/* The reverse, safe on any bytes. Returns the count. The names are not checked, and point into
 * `in`, which fails if it is cut short or holds too many. */
size_t outcome_decode(struct cursor *in, struct outcome_value out[OUTCOME_MAX_VALUES]);
