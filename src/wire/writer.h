/*
 * From messages to bytes, appended to the caller's buffer. Nothing here does I/O, keeps state or
 * checks a message. Lack of memory shows in `out->failed`.
 */
#pragma once

#include "wire/message.h"

/* The first bytes of a binary stream, from the sender only. */
void wire_put_preamble(struct buf *out);

/*
 * Brackets one JSON message or reply: write its members between the two calls. The object, its
 * "type", and the newline or length prefix are supplied. WIRE_UNDECIDED is taken as JSON lines.
 */
size_t wire_begin_json(struct buf *out, enum wire_encoding encoding, const char *type);
void wire_end_json(struct buf *out, enum wire_encoding encoding, size_t begun);

/* `token` may be NULL. */
void wire_put_open(struct buf *out, enum wire_encoding encoding, const struct wire_open *open,
                   const char *token);
/* Writes one message with as many of the parts as fit in it, and returns their count. */
size_t wire_put_parts(struct buf *out, enum wire_encoding encoding, struct wire_parts parts);
/* The same with all of them, for parts that came in one message. */
void wire_put_all_parts(struct buf *out, enum wire_encoding encoding, struct wire_parts parts);

/* The rest are binary only. */

/*
 * A frame is written in place, as the only message in `out`. Given its counts, faults and readings,
 * the first call returns room for the records and after them the details, or NULL without memory.
 * Pack the contacts there and set `details_size`; the second call then cannot fail or move them.
 */
uint8_t *wire_begin_frame(struct buf *out, const struct frame *frame);
void wire_end_frame(struct buf *out, const struct frame *frame);
/* Appends a frame whose contacts are packed already. */
void wire_put_frame(struct buf *out, const struct frame *frame);
/* Its count of steps must have been checked. */
void wire_put_stretch(struct buf *out, const struct stretch *stretch);
/* Ends the world's episode. */
void wire_put_reset(struct buf *out, uint32_t world);
/* Check its names first, by judge_note. */
void wire_put_note(struct buf *out, const struct wire_note *note);
/* The whole size of the binary message that starts at `message`. */
size_t wire_binary_size(const uint8_t *message);
/* How far that message moves seq, unless it is a piece of a gap. */
uint32_t wire_binary_steps(const uint8_t *message);
/* Parts that do not fit one piece are written as several. */
void wire_put_gap(struct buf *out, const struct wire_gap *gap);
/* An episode or world piece, with `world` as its state. */
void wire_put_gap_state(struct buf *out, const struct world *world, struct wire_gap piece);
/* One piece, which the caller keeps within WIRE_MAX_BINARY_BYTES. */
void wire_put_attachment(struct buf *out, const struct wire_attachment *attachment);

/*
 * Reads the daemon's next reply from the front of `in`, and removes it. *reply is NULL until one
 * is whole; free it with cJSON_Delete. False if the peer is not a simhealth daemon.
 */
bool wire_take_reply(struct buf *in, enum wire_encoding encoding, cJSON **reply,
                     struct error *error);
