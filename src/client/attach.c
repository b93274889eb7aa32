/* Attachments: cut into pieces, and sent once however many episodes they belong to. */
#include "client/run.h"

#include "base/minmax.h"
#include "base/text.h"

/* The most of an attachment that one message carries. */
#define PIECE_BYTES ((size_t)1 << 20)
/* Past this many, the table of sent attachments starts afresh, to bound its memory. */
#define REMEMBERED_KEYS 16384

/* Returns how many messages it wrote. With nothing left to send, that is one without bytes. */
static uint32_t put_pieces(struct buf *out, struct wire_attachment piece, const uint8_t *bytes) {
    uint32_t count = 0;
    do {
        size_t left = piece.total_size - piece.offset;
        piece.size = smaller(left, PIECE_BYTES);
        piece.bytes = left ? bytes + piece.offset : NULL;
        wire_put_attachment(out, &piece);
        piece.offset += piece.size;
        count++;
    } while (piece.offset < piece.total_size);
    return count;
}

/* A place is where an attachment belongs: a name in one episode of one world. */
static uint64_t place_key(const struct wire_attachment *piece) {
    uint64_t place[] = {piece->world, piece->episode, hash_bytes(piece->name, strlen(piece->name))};
    return hash_bytes(place, sizeof place);
}

/*
 * When a place is used again, the store may free the content that was there. Which content that was
 * is not kept here, so none can be relied on any more.
 */
static bool is_stored_already(simhealth_run *run, const struct wire_attachment *piece) {
    struct table *sent = &run->sent_attachments;
    if (sent->count > REMEMBERED_KEYS || table_get(sent, place_key(piece)) != TABLE_NONE) {
        table_clear(sent);
    }
    return table_get(sent, piece->hash) != TABLE_NONE;
}

static bool wait_for_room(simhealth_run *run, struct error *error) {
    while (run->block_when_full && !gap_has_room(run, true) && stream_is_live(run)) {
        pthread_cond_wait(&run->progress, &run->lock);
    }
    if (!gap_has_room(run, true) && stream_is_live(run)) {
        return error_set(error, ERROR_BUFFER_FULL,
                         "too much is waiting for the daemon to add an attachment");
    }
    return true;
}

static bool attach(simhealth_run *run, struct wire_attachment piece, const uint8_t *bytes,
                   struct error *error) {
    if (!piece.name || !*piece.name || (piece.total_size && !bytes)) {
        return error_set(error, ERROR_BAD_FIELD, "an attachment needs a name and its bytes");
    }
    if (!text_check("name", piece.name, NAME_MAX_BYTES, error) ||
        !judge_check_world(run->judge, piece.world, error) || !wait_for_room(run, error)) {
        return false;
    }
    if (!stream_is_live(run)) {
        return true;
    }
    piece.episode = run_verdict(run, piece.world).episode;
    piece.hash = hash_bytes(bytes, piece.total_size);
    if (is_stored_already(run, &piece)) {
        piece.offset = piece.total_size;
    }
    struct buf pieces = {0};
    uint32_t count = put_pieces(&pieces, piece, bytes);
    if (pieces.failed || (run->has_sender && !gap_keep(run, &pieces, run->seq + count, count))) {
        buf_free(&pieces);
        return error_no_memory(error);
    }
    stream_put(run, CHUNK_ATTACHMENT, &pieces, count);
    stream_hurry(run);
    buf_free(&pieces);
    /* If this fails, the content is merely sent again next time. */
    if (table_put(&run->sent_attachments, place_key(&piece), 0)) {
        table_put(&run->sent_attachments, piece.hash, 0);
    }
    return true;
}

bool simhealth_attach(simhealth_run *run, uint32_t world, const char *name, const void *bytes,
                      size_t size, simhealth_error *error) {
    struct error cause;
    struct wire_attachment whole = {.world = world, .name = name, .total_size = size};
    run_lock(run);
    bool attached = attach(run, whole, bytes, &cause);
    return run_end_call(run, attached, &cause, error);
}
