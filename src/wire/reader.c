/* Finding a stream's encoding, and where each of its messages ends. */
#include "wire/binary.h"
#include "wire/decode.h"

#include <stdlib.h>

/* One huge message should not leave its connection holding that much for good. */
#define KEPT_BUFFER_BYTES 65536
/* A batched simulator sends its worlds in order. This many frames take as long as a read from
 * memory does. */
#define PREFETCHED_WORLDS_AHEAD 6

#define READER_BUFFERS(reader)                                                                     \
    {                                                                                              \
        &(reader)->parts, &(reader)->tags, &(reader)->text, &(reader)->values, &(reader)->records, \
            &(reader)->details, &(reader)->faults, &(reader)->fits, &(reader)->readings            \
    }

struct wire_reader *wire_reader_new(void) {
    return calloc(1, sizeof(struct wire_reader));
}

static void forget_message(struct wire_reader *reader, size_t kept_bytes) {
    struct buf *buffers[] = READER_BUFFERS(reader);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        if (buffers[i]->capacity > kept_bytes) {
            buf_free(buffers[i]);
        } else if (buffers[i]->size || buffers[i]->failed) {
            buf_clear(buffers[i]);
        }
    }
    if (reader->new_part_by_hash.capacity) {
        table_free(&reader->new_part_by_hash);
    }
    cJSON_Delete(reader->json);
    reader->json = NULL;
}

void wire_reader_free(struct wire_reader *reader) {
    if (reader) {
        forget_message(reader, 0);
        free(reader);
    }
}

enum wire_encoding wire_reader_encoding(const struct wire_reader *reader) {
    return reader->encoding;
}

uint64_t wire_reader_line(const struct wire_reader *reader) {
    return reader->line;
}

size_t wire_reader_memory_bytes(const struct wire_reader *reader) {
    const struct buf *buffers[] = READER_BUFFERS(reader);
    size_t bytes = sizeof *reader + table_memory_bytes(&reader->new_part_by_hash);
    for (size_t i = 0; i < COUNT_OF(buffers); i++) {
        bytes += buffers[i]->capacity;
    }
    return bytes;
}

static void consume(struct wire_input *input, size_t size) {
    input->bytes += size;
    input->size -= size;
}

/* For a message that is refused before it is whole. The error still gives its number. */
static enum wire_result refuse_unread(struct wire_reader *reader) {
    reader->line++;
    return WIRE_REFUSED;
}

static enum wire_result result_of(bool decoded) {
    return decoded ? WIRE_MESSAGE : WIRE_REFUSED;
}

static enum wire_result wait_for_rest(struct wire_reader *reader, const struct wire_input *input,
                                      struct error *error) {
    if (!input->at_end || input->size == 0) {
        return WIRE_NEED_MORE;
    }
    error_set(error, ERROR_TRUNCATED, "the stream ends in the middle of a message");
    return refuse_unread(reader);
}

/* WIRE_MESSAGE here means that the encoding is now known. */
static enum wire_result choose_encoding(struct wire_reader *reader, struct wire_input *input,
                                        struct error *error) {
    if (input->size == 0) {
        return WIRE_NEED_MORE;
    }
    if (input->bytes[0] != (uint8_t)BINARY_MAGIC[0]) {
        reader->encoding = WIRE_JSON_LINES;
        return WIRE_MESSAGE;
    }
    if (input->size < BINARY_PREAMBLE_BYTES) {
        return wait_for_rest(reader, input, error);
    }
    if (memcmp(input->bytes, BINARY_MAGIC, BINARY_MAGIC_BYTES) != 0) {
        error_set(error, ERROR_BAD_MESSAGE,
                  "this is neither JSON lines nor simhealth's binary encoding");
        return refuse_unread(reader);
    }
    uint32_t version = load_u32(input->bytes + BINARY_MAGIC_BYTES);
    if (version != BINARY_VERSION) {
        error_set(error, ERROR_BAD_VERSION,
                  "the binary encoding has version %u; this release reads %u", version,
                  BINARY_VERSION);
        return refuse_unread(reader);
    }
    consume(input, BINARY_PREAMBLE_BYTES);
    reader->encoding = WIRE_BINARY;
    return WIRE_MESSAGE;
}

static enum wire_result read_binary(struct wire_reader *reader, struct wire_input *input,
                                    const struct judge *judge, struct wire_message *message,
                                    struct error *error) {
    if (input->size < BINARY_LENGTH_BYTES) {
        return wait_for_rest(reader, input, error);
    }
    size_t length = load_u32(input->bytes);
    if (length > WIRE_MAX_BINARY_BYTES) {
        error_set(error, ERROR_TOO_LARGE,
                  "a binary message of %zu bytes is past the limit of 16 MiB", length);
        return refuse_unread(reader);
    }
    if (input->size - BINARY_LENGTH_BYTES < length) {
        return wait_for_rest(reader, input, error);
    }
    struct cursor in = {.at = input->bytes + BINARY_LENGTH_BYTES, .left = length};
    consume(input, BINARY_LENGTH_BYTES + length);
    reader->line++;
    return result_of(decode_binary(reader, &in, judge, message, error));
}

/* Files that were joined can have a byte-order mark on any line. */
static bool is_blank(const char *line, size_t size) {
    size_t at = size >= 3 && memcmp(line, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    while (at < size && (line[at] == ' ' || line[at] == '\t' || line[at] == '\r')) {
        at++;
    }
    return at == size;
}

static enum wire_result read_line(struct wire_reader *reader, struct wire_input *input,
                                  const struct judge *judge, struct wire_message *message,
                                  struct error *error) {
    while (input->size > 0) {
        const char *line = (const char *)input->bytes;
        size_t searched = reader->searched < input->size ? reader->searched : 0;
        const char *newline = memchr(line + searched, '\n', input->size - searched);
        size_t size = newline ? (size_t)(newline - line) : input->size;
        size_t text_size = size - (size > 0 && line[size - 1] == '\r');
        if (text_size > WIRE_MAX_JSON_BYTES) {
            refuse_json_size(error);
            return refuse_unread(reader);
        }
        if (!newline && !input->at_end) {
            reader->searched = size;
            break;
        }
        consume(input, size + (newline != NULL));
        reader->searched = 0;
        reader->line++;
        if (!is_blank(line, text_size)) {
            return result_of(decode_json(reader, line, text_size, judge, message, error));
        }
    }
    return WIRE_NEED_MORE;
}

enum wire_result wire_read(struct wire_reader *reader, struct wire_input *input,
                           const struct judge *judge, struct wire_message *message,
                           struct error *error) {
    forget_message(reader, KEPT_BUFFER_BYTES);
    if (reader->encoding == WIRE_UNDECIDED) {
        enum wire_result result = choose_encoding(reader, input, error);
        if (result != WIRE_MESSAGE) {
            return result;
        }
    }
    *message = (struct wire_message){0};
    if (reader->encoding == WIRE_BINARY) {
        return read_binary(reader, input, judge, message, error);
    }
    return read_line(reader, input, judge, message, error);
}

/* Each of these starts with its world. */
static inline bool is_for_main_path(uint8_t kind, size_t length) {
    if (kind == BINARY_FRAME || kind == BINARY_STRETCH) {
        return length > 0 && length <= WIRE_MAX_BINARY_BYTES;
    }
    return kind == BINARY_RESET && length == 1 + sizeof(uint32_t);
}

/* Whether it holds only contacts without details. */
static inline bool is_plain_frame(struct cursor body) {
    return body.left >= BINARY_FRAME_HEAD_BYTES && load_u32(body.at + 16) == 0 &&
           body.left - BINARY_FRAME_HEAD_BYTES ==
               (size_t)load_u32(body.at + 12) * CONTACT_RECORD_BYTES;
}

static inline bool apply_body(struct wire_reader *reader, uint8_t kind, struct cursor body,
                              struct judge *judge, uint64_t *seq, struct error *error) {
    uint32_t steps = 1;
    bool accepted = false;
    if (kind == BINARY_FRAME && is_plain_frame(body)) {
        accepted =
            judge_plain_frame(judge, load_u32(body.at), load_f64(body.at + 4),
                              body.at + BINARY_FRAME_HEAD_BYTES, load_u32(body.at + 12), error);
    } else if (kind == BINARY_FRAME) {
        struct frame frame;
        accepted = decode_binary_frame(reader, body.at, body.left, &frame, error) &&
                   judge_frame(judge, &frame, error);
    } else if (kind == BINARY_STRETCH) {
        struct stretch stretch = {0};
        accepted = decode_binary_stretch(body.at, body.left, &stretch, error) &&
                   judge_stretch(judge, &stretch, error);
        steps = stretch.step_count;
    } else {
        accepted = judge_reset(judge, load_u32(body.at), error);
    }
    if (accepted) {
        *seq += steps;
    }
    return accepted;
}

bool wire_apply_frames(struct wire_reader *reader, struct wire_input *input, struct judge *judge,
                       uint64_t *seq, struct error *error) {
    if (reader->encoding != WIRE_BINARY) {
        return true;
    }
    bool prefetches = judge_world_count(judge) > PREFETCHED_WORLDS_AHEAD;
    struct wire_input rest = *input;
    bool accepted = true;
    while (accepted && rest.size >= BINARY_LENGTH_BYTES + 1 + sizeof(uint32_t)) {
        size_t length = load_u32(rest.bytes);
        uint8_t kind = rest.bytes[BINARY_LENGTH_BYTES];
        if (length > rest.size - BINARY_LENGTH_BYTES || !is_for_main_path(kind, length)) {
            break;
        }
        struct cursor body = {.at = rest.bytes + BINARY_LENGTH_BYTES + 1, .left = length - 1};
        consume(&rest, BINARY_LENGTH_BYTES + length);
        reader->line++;
        if (prefetches) {
            judge_prefetch(judge, load_u32(body.at) + PREFETCHED_WORLDS_AHEAD);
        }
        accepted = apply_body(reader, kind, body, judge, seq, error);
    }
    *input = rest;
    return accepted;
}
