/*
 * A recorded stream, read message by message from a file or a pipe of any length. It is judged on
 * the way as the daemon will judge it, so a bad message is found, and named, before it is sent.
 */
#pragma once

#include "wire/reader.h"

/* Starts as {.descriptor = -1}. */
struct recording {
    const char *name; /* for messages */
    int descriptor;
    uint64_t bytes_read;
    struct buf bytes;
    size_t taken; /* from the front of `bytes` */
    bool at_end;
    bool is_readable; /* its encoding has been seen, and converted if need be */
    struct wire_reader *reader;
    struct judge *judge;
    uint64_t seq;
};

/* "-" is standard input. */
bool recording_open(struct recording *recording, const char *path, struct error *error);
void recording_close(struct recording *recording);
/* Reads once from the descriptor, which should be ready. */
bool recording_fill(struct recording *recording, struct error *error);

/*
 * The next message, as wire_read gives it. `raw` is the bytes that were used up, which with
 * WIRE_NEED_MORE may be blank lines. Errors name the file and the line.
 */
enum wire_result recording_next(struct recording *recording, struct wire_message *message,
                                struct cursor *raw, struct error *error);
/* Puts "NAME: line N: " before the message; in a binary recording, "message N". Returns false. */
bool recording_blame(const struct recording *recording, uint64_t line, struct error *error);
