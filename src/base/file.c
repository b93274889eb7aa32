#include "base/file.h"

#include "base/text.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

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

bool file_write(const char *path, const void *bytes, size_t size, struct error *error) {
    FILE *file = fopen(path, "wbe");
    bool ok = false;
    if (file) {
        ok = size == 0 || fwrite(bytes, 1, size, file) == size;
        ok &= fclose(file) == 0;
    }
    if (!ok) {
        return error_set(error, ERROR_BAD_FILE, "cannot write %s: %s", path, strerror(errno));
    }
    return true;
}

bool file_make_parents(const char *path, struct error *error) {
    char *folder = strdup(path);
    if (!folder) {
        return error_no_memory(error);
    }
    bool ok = true;
    for (char *slash = folder; ok && *slash && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        if (mkdir(folder, 0777) != 0 && errno != EEXIST) {
            ok = error_set(error, ERROR_BAD_FILE, "cannot make %s: %s", folder, strerror(errno));
        }
        *slash = '/';
    }
    free(folder);
    return ok;
}

bool file_is_same(const char *a, const char *b) {
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}

bool file_write_in(const char *folder, const char *name, const void *bytes, size_t size,
                   struct error *error) {
    struct buf path = {0};
    buf_printf(&path, "%s/%s", folder, name);
    bool ok = buf_check(&path, error) && file_make_parents(buf_text(&path), error);
    if (ok) {
        ok = file_write(buf_text(&path), bytes, size, error);
    }
    buf_free(&path);
    return ok;
}
