#include "cli/commands/recording.h"

#include "base/text.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define READ_BYTES (256 << 10)
/* UTF-16 is converted whole. */
#define MAX_UTF16_BYTES (1U << 30)

static bool fail_to_read(const struct recording *recording, struct error *error) {
    return error_set(error, ERROR_BAD_FILE, "cannot read %s: %s", recording->name, strerror(errno));
}

bool recording_open(struct recording *recording, const char *path, struct error *error) {
    bool piped = strcmp(path, "-") == 0;
    recording->name = piped ? "standard input" : path;
    recording->descriptor = piped ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    if (recording->descriptor < 0) {
        return fail_to_read(recording, error);
    }
    recording->reader = wire_reader_new();
    return recording->reader || error_no_memory(error);
}

void recording_close(struct recording *recording) {
    if (recording->descriptor >= 0) {
        close(recording->descriptor);
    }
    buf_free(&recording->bytes);
    wire_reader_free(recording->reader);
    judge_free(recording->judge);
}

/* By its byte-order mark, or by an ASCII character that is padded with a NUL. */
static bool starts_as_utf16(const uint8_t start[2]) {
    return (start[0] >= 0xfe && start[1] >= 0xfe) || !start[0] != !start[1];
}

static bool make_readable(struct recording *recording, struct error *error) {
    struct buf *bytes = &recording->bytes;
    if (bytes->size < 2 || !starts_as_utf16(bytes->data)) {
        recording->is_readable = bytes->size >= 2 || recording->at_end;
        return true;
    }
    if (bytes->size > MAX_UTF16_BYTES) {
        return error_set(error, ERROR_BAD_FILE, "%s is over 1 GiB of UTF-16; save it as UTF-8",
                         recording->name);
    }
    recording->is_readable = recording->at_end;
    return !recording->at_end || text_normalize(bytes, error) ||
           error_context(error, "%s", recording->name);
}

bool recording_fill(struct recording *recording, struct error *error) {
    struct buf *bytes = &recording->bytes;
    buf_drop_front(bytes, recording->taken);
    recording->taken = 0;
    if (!buf_reserve(bytes, READ_BYTES)) {
        return error_no_memory(error);
    }
    ssize_t size = read(recording->descriptor, bytes->data + bytes->size, READ_BYTES);
    if (size < 0) {
        return errno == EAGAIN || errno == EINTR || fail_to_read(recording, error);
    }
    bytes->size += (size_t)size;
    recording->bytes_read += (size_t)size;
    recording->at_end = size == 0;
    return recording->is_readable || make_readable(recording, error);
}

bool recording_blame(const struct recording *recording, uint64_t line, struct error *error) {
    bool binary = wire_reader_encoding(recording->reader) == WIRE_BINARY;
    return error_context(error, "%s: %s %" PRIu64, recording->name, binary ? "message" : "line",
                         line);
}

static bool apply(struct recording *recording, const struct wire_message *message,
                  struct error *error) {
    static const struct judge_effects no_effects = {0};
    if ((message->type == WIRE_OPEN) == (recording->judge != NULL)) {
        return error_set(error, ERROR_BAD_RECORDING,
                         recording->judge ? "a second open; a recording holds one run"
                                          : "a recording must start with open");
    }
    switch (message->type) {
    case WIRE_OPEN:
        recording->judge = wire_open_judge(&message->open, &no_effects, error);
        return recording->judge != NULL;
    case WIRE_HEALTH:
    case WIRE_SYNC:
    case WIRE_CLOSE:
        return true;
    default:
        return wire_apply(recording->judge, message, &recording->seq, error);
    }
}

/* `bytes` end with the line that is not JSON. */
static void add_likely_cause(const uint8_t *bytes, size_t size, struct error *error) {
    if (memmem(bytes, size, "}\r{", 3)) {
        error_set(error, ERROR_BAD_JSON, "lines end in a bare CR; save the file with LF or CRLF");
    } else if (size > 0 && bytes[size - 1] != '\n') {
        error_context(error, "cut short, or not JSON");
    }
}

enum wire_result recording_next(struct recording *recording, struct wire_message *message,
                                struct cursor *raw, struct error *error) {
    *raw = (struct cursor){0};
    if (!recording->is_readable) {
        return WIRE_NEED_MORE;
    }
    const uint8_t *start = recording->bytes.data + recording->taken;
    struct wire_input input = {start, recording->bytes.size - recording->taken, recording->at_end};
    enum wire_result result =
        wire_read(recording->reader, &input, recording->judge, message, error);
    if (result == WIRE_REFUSED || (result == WIRE_MESSAGE && !apply(recording, message, error))) {
        if (error->code == ERROR_BAD_JSON) {
            add_likely_cause(start, (size_t)(input.bytes - start), error);
        }
        recording_blame(recording, wire_reader_line(recording->reader), error);
        return WIRE_REFUSED;
    }
    *raw = (struct cursor){.at = start, .left = (size_t)(input.bytes - start)};
    recording->taken += raw->left;
    return result;
}
