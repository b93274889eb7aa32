/*
 * A recorded stream, read message by message from a file or a pipe of any length. It is judged on
 * the way as the daemon will judge it, so a bad message is found, and named, before it is sent.
 * For one thread.
 */
#pragma once

#include "cli/input/source.h"
#include "wire/reader.h"

/* Starts as {.source.descriptor = -1}. */
struct recording {
    struct source source;
    struct wire_reader *reader;
    struct judge_effects effects; /* for the judge */
    struct judge *judge;          /* NULL until its open has been read */
    uint64_t seq;                 /* as the daemon will count the messages read so far */
};

/* As source_open. Call recording_close either way. */
bool recording_open(struct recording *recording, const char *path, struct error *error);
void recording_close(struct recording *recording);

/*
 * The next message, as wire_read gives it. After WIRE_NEED_MORE, call source_fill. `raw` is the
 * bytes that were used up, which with WIRE_NEED_MORE may be blank lines. It and `message` go stale
 * at the next call of either. Errors name the file and the line.
 */
enum wire_result recording_next(struct recording *recording, struct wire_message *message,
                                struct cursor *raw, struct error *error);
/* Puts "NAME: line N: " before the message; in a binary recording, "message N". Returns false. */
bool recording_blame(const struct recording *recording, uint64_t line, struct error *error);
