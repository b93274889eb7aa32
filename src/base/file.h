/*
 * Reading and writing whole files, from any thread. ERROR_BAD_FILE names the path and the cause;
 * the other error is ERROR_NO_MEMORY. The caller frees `out`, even after a failure.
 */
#pragma once

#include "base/buf.h"

/* Reads into the empty buffer `out`; a file past `max_bytes` is refused. */
bool file_read(const char *path, size_t max_bytes, struct buf *out, struct error *error);
/* The same, as UTF-8 without a byte-order mark or a NUL, however an editor saved it. */
bool file_read_text(const char *path, size_t max_bytes, struct buf *out, struct error *error);
/* Replaces the file's contents. */
bool file_write(const char *path, const void *bytes, size_t size, struct error *error);
/* Makes the folders that lead to `path`, as far as they are missing. */
bool file_make_parents(const char *path, struct error *error);
/* Both of those, for the file of that name in a folder. */
bool file_write_in(const char *folder, const char *name, const void *bytes, size_t size,
                   struct error *error);
/* Whether both exist and are one file or folder, by whatever links. */
bool file_is_same(const char *a, const char *b);
