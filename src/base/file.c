#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>

#define READ_BYTES 65536

bool file_read(const char *path, size_t max_bytes, struct buf *out, struct error *error) {
    FILE *file = fopen(path, "rbe");
    if (!file) {
        return error_set(error, ERROR_BAD_FILE, "cannot read %s: %s", path, strerror(errno));
    }
    while (!feof(file) && !ferror(file) && out->size <= max_bytes && buf_reserve(out, READ_BYTES)) {
        out->size += fread(out->data + out->size, 1, READ_BYTES, file);
    }
    int cause = ferror(file) ? errno : 0;
    fclose(file);
    if (cause) {
        return error_set(error, ERROR_BAD_FILE, "cannot read %s: %s", path, strerror(cause));
    }
    if (out->size > max_bytes) {
        return error_set(error, ERROR_BAD_FILE, "%s is larger than %zu bytes", path, max_bytes);
    }
    return buf_check(out, error);
}

bool file_read_text(const char *path, size_t max_bytes, struct buf *out, struct error *error) {
    if (!file_read(path, max_bytes, out, error)) {
        return false;
    }
    if (!text_normalize(out, error)) {
        return error_set(error, ERROR_BAD_FILE, "%s: %s", path, error->message);
    }
    return true;
}
