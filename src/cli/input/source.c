#include "cli/input/source.h"

#include "base/text.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* The most that one read takes. */
#define READ_BYTES (256 << 10)
/* UTF-16 is converted in one piece, so all of it must be in memory. */
#define MAX_UTF16_BYTES (1U << 30)

static bool fail_to_read(const struct source *source, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "cannot read %s: %s", source->name, strerror(errno));
}

bool source_open(struct source *source, const char *path, struct error *error) {
    if (strcmp(path, "-") == 0) {
        source->name = "standard input";
        source->descriptor = dup(STDIN_FILENO);
    } else {
        source->name = path;
        source->descriptor = open(path, O_RDONLY | O_CLOEXEC);
    }
    if (source->descriptor < 0) {
        return fail_to_read(source, error);
    }
    return true;
}

void source_close(struct source *source) {
    if (source->descriptor >= 0) {
        close(source->descriptor);
    }
    buf_free(&source->bytes);
}

/* By its byte-order mark, or by an ASCII character that is padded with a NUL. */
static bool starts_as_utf16(const uint8_t start[2]) {
    return (start[0] >= 0xfe && start[1] >= 0xfe) || !start[0] != !start[1];
}

static bool make_readable(struct source *source, struct error *error) {
    struct buf *bytes = &source->bytes;
    if (bytes->size < 2 || !starts_as_utf16(bytes->data)) {
        source->is_readable = bytes->size >= 2 || source->at_end;
        return true;
    }
    if (bytes->size > MAX_UTF16_BYTES) {
        return error_set(error, ERROR_BAD_FILE, "%s is over 1 GiB of UTF-16; save it as UTF-8",
                         source->name);
    }
    source->is_readable = source->at_end;
    if (source->at_end && !text_normalize(bytes, error)) {
        return error_context(error, "%s", source->name);
    }
    return true;
}

bool source_fill(struct source *source, struct error *error) {
    struct buf *bytes = &source->bytes;
    assert(source->taken <= bytes->size);
    buf_drop_front(bytes, source->taken);
    source->taken = 0;
    if (!buf_reserve(bytes, READ_BYTES)) {
        return error_no_memory(error);
    }
    ssize_t size = read(source->descriptor, bytes->data + bytes->size, READ_BYTES);
    if (size < 0 && (errno == EAGAIN || errno == EINTR)) {
        return true;
    }
    if (size < 0) {
        return fail_to_read(source, error);
    }
    bytes->size += (size_t)size;
    source->bytes_read += (size_t)size;
    source->at_end = size == 0;
    if (source->is_readable) {
        return true;
    }
    return make_readable(source, error);
}
