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
 * The size of the content with the piece's hash, or TABLE_NONE if that has to be sent.
 *
 * When a place is used again, the store may free the content that was there. Which content that was
 * is not kept here, so none can be relied on any more.
 */
static uint32_t stored_size(simhealth_run *run, const struct wire_attachment *piece) {
    struct table *sent = &run->sent_attachments;
    if (sent->count > REMEMBERED_KEYS || table_get(sent, place_key(piece)) != TABLE_NONE) {
        table_clear(sent);
    }
    return table_get(sent, piece->hash);
}

static bool wait_for_room(simhealth_run *run, struct error *error) {
    while (!gap_has_room(run) && stream_may_wait(run)) {
        pthread_cond_wait(&run->progress, &run->lock);
    }
    if (!gap_has_room(run) && stream_is_live(run)) {
        return error_set(error, ERROR_BUFFER_FULL,
                         "too much is waiting for the daemon to add an attachment");
    }
    return true;
}

/* With `offset` at the end, only the hash is sent, which is enough for what the daemon has. */
static bool put_attachment(simhealth_run *run, struct wire_attachment piece, const uint8_t *bytes,
                           struct error *error) {
    struct buf pieces = {0};
    uint32_t count = put_pieces(&pieces, piece, bytes);
    bool kept = gap_put_kept(run, &pieces, count);
    buf_free(&pieces);
    if (!kept) {
        return error_no_memory(error);
    }
    /* If this fails, the content is merely sent again next time. */
    if (table_put(&run->sent_attachments, place_key(&piece), 0)) {
        table_put(&run->sent_attachments, piece.hash,
                  (uint32_t)smaller(piece.total_size, TABLE_NONE - 1));
    }
    return true;
}

static struct wire_attachment first_piece(const simhealth_run *run,
                                          struct client_attachment attachment, uint64_t size) {
    return (struct wire_attachment){.world = attachment.world,
                                    .episode = run_verdict(run, attachment.world).episode,
                                    .name = attachment.name,
                                    .hash = attachment.hash,
                                    .total_size = size};
}

static bool attach(simhealth_run *run, struct client_attachment attachment, const uint8_t *bytes,
                   size_t size, struct error *error) {
    if (!attachment.name || !*attachment.name || (size && !bytes)) {
        return error_set(error, ERROR_BAD_FIELD, "an attachment needs a name and its bytes");
    }
    if (!text_check("name", attachment.name, NAME_MAX_BYTES, error) ||
        !judge_check_world(run->judge, attachment.world, error) || !wait_for_room(run, error)) {
        return false;
    }
    if (!stream_is_live(run)) {
        return true;
    }
    struct wire_attachment piece = first_piece(run, attachment, size);
    bool over_quota = run->over_quota_bytes > 0 && size >= run->over_quota_bytes;
    if (stored_size(run, &piece) != TABLE_NONE || over_quota) {
        piece.offset = size;
    }
    if (!put_attachment(run, piece, bytes, error)) {
        return false;
    }
    stream_hurry(run);
    return true;
}

bool client_attach(simhealth_run *run, struct client_attachment attachment, const void *bytes,
                   size_t size, struct error *error) {
    run_lock(run);
    bool attached = attach(run, attachment, bytes, size, error);
    run_unlock(run);
    return attached;
}

bool simhealth_attach(simhealth_run *run, uint32_t world, const char *name, const void *bytes,
                      size_t size, simhealth_error *error) {
    struct error cause;
    struct client_attachment attachment = {world, name, bytes ? hash_bytes(bytes, size) : 0};
    if (!client_attach(run, attachment, bytes, size, &cause)) {
        return client_export_error(&cause, error);
    }
    return true;
}

bool client_attach_again(simhealth_run *run, struct client_attachment attachment) {
    run_lock(run);
    struct wire_attachment piece = first_piece(run, attachment, 0);
    piece.offset = piece.total_size = stored_size(run, &piece);
    bool attached = false;
    if (piece.total_size != TABLE_NONE && stream_is_live(run)) {
        struct error ignored; /* client_attach will meet it too */
        attached = put_attachment(run, piece, NULL, &ignored);
    }
    run_unlock(run);
    return attached;
}

bool client_offer_attachment(simhealth_run *run, uint32_t world, const char *name, bool *wanted,
                             struct error *error) {
    run_lock(run);
    bool ok = wait_for_room(run, error);
    *wanted = stream_is_live(run) && run->over_quota_bytes == 0;
    if (ok && stream_is_live(run) && run->over_quota_bytes > 0) {
        struct client_attachment absent = {.world = world, .name = name};
        struct wire_attachment piece = first_piece(run, absent, run->over_quota_bytes);
        piece.offset = piece.total_size;
        ok = put_attachment(run, piece, NULL, error);
    }
    run_unlock(run);
    return ok;
}

void attach_note_quota(simhealth_run *run, double over_quota_bytes) {
    /* A daemon that leaves it out has room, or is too old to say. */
    bool is_full = over_quota_bytes >= 1 && over_quota_bytes < 0x1p53;
    run_lock(run);
    if (!is_full && run->over_quota_bytes > 0) {
        /* Some of what was sent has been dropped, and there is room for it now. */
        table_clear(&run->sent_attachments);
    }
    run->over_quota_bytes = is_full ? (uint64_t)over_quota_bytes : 0;
    bool is_news = is_full && !run->quota_logged;
    run->quota_logged |= is_full;
    run_unlock(run);
    if (is_news) {
        run_log(run, "this run has used up its quota for attachments, so its next failures are "
                     "recorded without a replay; simhealthd's --max-attachments sets the quota");
    }
}
