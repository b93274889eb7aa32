/*
 * The bytes of a file or of standard input, read a piece at a time so that a pipe may be of any
 * length. Text that was saved as UTF-16 comes out as UTF-8. For one thread. Errors name the file.
 */
#pragma once

#include "base/buf.h"

/* Starts as {.descriptor = -1}. */
struct source {
    const char *name; /* for messages */
    int descriptor;
    uint64_t bytes_read;
    struct buf bytes;
    size_t taken; /* how much of the front of `bytes` the caller has used */
    bool at_end;
    bool is_readable; /* `bytes` may be used: their encoding is known, and converted if need be */
};

/* "-" is standard input. `path` must outlive the source. */
bool source_open(struct source *source, const char *path, struct error *error);
/* It need not have been opened. */
void source_close(struct source *source);
/* Drops what was taken and reads once, which may block. Pointers into `bytes` go stale. */
bool source_fill(struct source *source, struct error *error);
