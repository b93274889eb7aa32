/*
 * A patch makes new bytes from a source: it is a list of runs to copy from there, and of bytes of
 * its own. docs/replay.md has the encoding.
 */
#pragma once

#include "base/buf.h"

/* Start with only `out` set, which stays the caller's. A lack of memory shows there. */
struct patch {
    struct buf *out;
    size_t copy_offset; /* a copy that is held back, as the next may continue it */
    size_t copy_size;
};

/* Some of a source's bytes. */
struct extent {
    size_t offset;
    size_t size;
};

void patch_copy(struct patch *patch, struct extent from);
/* Adds `bytes`, copying what they share with the `old` part of `source`. */
void patch_diff(struct patch *patch, const uint8_t *source, struct extent old, const uint8_t *bytes,
                size_t size);
/* Call it last. */
void patch_finish(struct patch *patch);

/* Appends the result to `out`. Safe on any bytes (ERROR_BAD_REPLAY). */
bool patch_apply(struct cursor patch, const struct buf *source, struct buf *out,
                 struct error *error);
