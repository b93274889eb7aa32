#include "cli/input/recording.h"

#include <assert.h>
#include <inttypes.h>

bool recording_open(struct recording *recording, const char *path, struct error *error) {
    recording->reader = wire_reader_new();
    if (!recording->reader) {
        return error_no_memory(error);
    }
    return source_open(&recording->source, path, error);
}

void recording_close(struct recording *recording) {
    source_close(&recording->source);
    wire_reader_free(recording->reader);
    judge_free(recording->judge);
}

bool recording_blame(const struct recording *recording, uint64_t line, struct error *error) {
    bool binary = wire_reader_encoding(recording->reader) == WIRE_BINARY;
    return error_context(error, "%s: %s %" PRIu64, recording->source.name,
                         binary ? "message" : "line", line);
}

static bool apply(struct recording *recording, const struct wire_message *message,
                  struct error *error) {
    if (message->type == WIRE_OPEN && recording->judge) {
        return error_set(error, ERROR_BAD_RECORDING, "a second open; a recording holds one run");
    }
    if (message->type != WIRE_OPEN && !recording->judge) {
        return error_set(error, ERROR_BAD_RECORDING, "a recording must start with open");
    }
    switch (message->type) {
    case WIRE_OPEN:
        recording->judge = wire_open_judge(&message->open, &recording->effects, error);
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
    struct source *source = &recording->source;
    *raw = (struct cursor){0};
    if (!source->is_readable) {
        return WIRE_NEED_MORE;
    }
    assert(source->taken <= source->bytes.size);
    const uint8_t *start = source->bytes.data + source->taken;
    struct wire_input input = {start, source->bytes.size - source->taken, source->at_end};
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
    source->taken += raw->left;
    return result;
}
