/*
 * Reading a whole file, from any thread. ERROR_BAD_FILE names the path and the cause; the other
 * error is ERROR_NO_MEMORY. The caller frees `out`, even after a failure.
 */
#pragma once

#include "base/buf.h"

/* Reads into the empty buffer `out`; a file past `max_bytes` is refused. */
bool file_read(const char *path, size_t max_bytes, struct buf *out, struct error *error);
/* The same, as UTF-8 without a byte-order mark or a NUL, however an editor saved it. */
bool file_read_text(const char *path, size_t max_bytes, struct buf *out, struct error *error);
