/* Attachments: cut into pieces, and sent once however many episodes they belong to. */
#include "client/run.h"

#include "base/text.h"

#define PIECE_BYTES ((size_t)1 << 20)
#define REMEMBERED_KEYS 16384

static uint32_t put_pieces(struct buf *out, struct wire_attachment piece, const uint8_t *bytes) {
    uint32_t count = 0;
    do {
        size_t left = piece.total_size - piece.offset;
        piece.size = left < PIECE_BYTES ? left : PIECE_BYTES;
        piece.bytes = left ? bytes + piece.offset : NULL;
        wire_put_attachment(out, &piece);
        piece.offset += piece.size;
        count++;
    } while (piece.offset < piece.total_size);
    return count;
}

static uint64_t place_key(const struct wire_attachment *piece) {
    uint64_t place[] = {piece->world, piece->episode, hash_bytes(piece->name, strlen(piece->name))};
    return hash_bytes(place, sizeof place);
}

/* Attaching a name again lets the store free what it held, which may be any content sent so far. */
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
    return gap_has_room(run, true) || !stream_is_live(run) ||
           error_set(error, ERROR_BUFFER_FULL,
                     "too much is waiting for the daemon to add an attachment");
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
    piece.offset = is_stored_already(run, &piece) ? piece.total_size : 0;
    struct buf pieces = {0};
    uint32_t count = put_pieces(&pieces, piece, bytes);
    bool kept =
        !pieces.failed && (!run->has_sender || gap_keep(run, &pieces, run->seq + count, count));
    if (kept) {
        stream_put(run, CHUNK_ATTACHMENT, &pieces, count);
        stream_hurry(run);
        /* If this fails, the content is merely sent again next time. */
        if (table_put(&run->sent_attachments, place_key(&piece), 0)) {
            table_put(&run->sent_attachments, piece.hash, 0);
        }
    }
    buf_free(&pieces);
    return kept || error_no_memory(error);
}

bool simhealth_attach(simhealth_run *run, uint32_t world, const char *name, const void *bytes,
                      size_t size, simhealth_error *error) {
    struct error cause;
    struct wire_attachment whole = {.world = world, .name = name, .total_size = size};
    run_lock(run);
    bool attached = attach(run, whole, bytes, &cause);
    run_unlock(run);
    return attached || client_export_error(&cause, error);
}
