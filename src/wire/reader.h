/*
 * From a sender's bytes, in either encoding and split anywhere, to messages. No I/O. A reader
 * serves one stream, on one thread at a time. Its errors are those that proto/wire.md lists, and
 * after one the stream should be closed.
 */
#pragma once

#include "wire/message.h"

enum wire_result {
    WIRE_MESSAGE,
    WIRE_NEED_MORE,
    WIRE_REFUSED,
};

/* The caller's unread bytes. Reading moves `bytes` and `size` past what it has finished with. */
struct wire_input {
    const uint8_t *bytes;
    size_t size;
    bool at_end; /* no more will come */
};

struct wire_reader;

/* NULL without memory. */
struct wire_reader *wire_reader_new(void);
/* The latest message goes stale. Accepts NULL. */
void wire_reader_free(struct wire_reader *reader);

/*
 * Reads the next message. `judge` resolves the names in a JSON frame; it is NULL before `open`,
 * and a frame is then refused (ERROR_NOT_OPEN). After WIRE_NEED_MORE, call again with what is left
 * of `input` and more after it; at the end of the input it means that all was read. A message past
 * its size limit is refused as soon as that shows.
 */
enum wire_result wire_read(struct wire_reader *reader, struct wire_input *input,
                           const struct judge *judge, struct wire_message *message,
                           struct error *error);
/*
 * The main path: applies the binary frames, stretches and resets at the start of `input`, as
 * wire_read and wire_apply would, and stops before anything else or anything incomplete. False if
 * one is refused.
 */
bool wire_apply_frames(struct wire_reader *reader, struct wire_input *input, struct judge *judge,
                       uint64_t *seq, struct error *error);

/* Decided by the stream's first bytes. */
enum wire_encoding wire_reader_encoding(const struct wire_reader *reader);
/* The line, or in binary the message, that was read or refused last, counted from 1. */
uint64_t wire_reader_line(const struct wire_reader *reader);
/* Its buffers, without the parsed JSON of the latest message. */
size_t wire_reader_memory_bytes(const struct wire_reader *reader);
