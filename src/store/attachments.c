#include "store/attachments.h"

#include "store/contents.h"

#include <inttypes.h>

#define OF_EPISODE " (run, world, episode) = (?, ?, ?)"
#define BY_NAME OF_EPISODE " AND name = ?"

struct placement {
    int64_t content; /* or 0 */
    uint64_t charged;
    bool over_quota;
};

/* Within one run the sender's hash is believed: it can only harm itself. */
static struct placement place(struct db *db, const struct run *run, uint64_t quota_bytes,
                              const struct store_piece *piece) {
    int64_t sent_before =
        db_integer(db,
                   "SELECT content FROM attachments a CROSS JOIN contents c"
                   " WHERE (run, a.hash, a.size) = (?, ?, ?) AND content > 0 AND c.id = content"
                   " AND received = c.size",
                   DB_INT(run->key), DB_INT(piece->hash), DB_INT(piece->total_size));
    if (sent_before) {
        return (struct placement){.content = sent_before};
    }
    if (run->attachment_bytes > quota_bytes ||
        piece->total_size > quota_bytes - run->attachment_bytes) {
        return (struct placement){.over_quota = true};
    }
    if (piece->offset != 0) {
        return (struct placement){0};
    }
    return (struct placement){.content = content_begin(db, piece->hash, piece->total_size),
                              .charged = piece->total_size};
}

/* Returns its content, or 0. */
static int64_t begin_attachment(struct db *db, struct run *run, uint64_t quota_bytes,
                                const struct store_piece *piece) {
    if (db_integer(db, "SELECT count(*) FROM attachments WHERE" OF_EPISODE " AND name != ?",
                   DB_INT(run->key), DB_INT(piece->world), DB_INT(piece->episode),
                   DB_TEXT(piece->name)) >= ATTACHMENTS_PER_EPISODE) {
        return 0;
    }
    struct placement placement = place(db, run, quota_bytes, piece);
    db_run(db, "REPLACE INTO attachments VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?)",
           DB_INT(run->key), DB_INT(piece->world), DB_INT(piece->episode), DB_TEXT(piece->name),
           DB_INT(piece->hash), DB_INT(piece->total_size), DB_INT(placement.content),
           DB_INT(placement.charged), DB_INT(placement.over_quota));
    run->attachment_bytes += placement.charged;
    return placement.content;
}

void attachments_put_piece(struct db *db, struct run *run, uint64_t quota_bytes,
                           const struct store_piece *piece) {
    struct rows row =
        db_query(db, "SELECT content, charged FROM attachments WHERE" BY_NAME, DB_INT(run->key),
                 DB_INT(piece->world), DB_INT(piece->episode), DB_TEXT(piece->name));
    bool known = rows_next(row);
    int64_t content = known ? rows_integer(row, 0) : 0;
    uint64_t charged = known ? (uint64_t)rows_integer(row, 1) : 0;
    if (!known || piece->offset == 0 || piece->offset == piece->total_size) {
        int64_t replaced = content;
        content = begin_attachment(db, run, quota_bytes + charged, piece);
        content_release(db, replaced);
        /* Content that is still stored stays paid for. */
        if (!db_integer(db, "SELECT hash IS NOT NULL FROM contents WHERE id = ?",
                        DB_INT(replaced))) {
            run->attachment_bytes -= charged;
        }
    }
    content_append(db, content, piece);
}

void attachments_remove(struct db *db, int64_t run, int64_t world, int64_t episode) {
    for (;;) {
        struct rows row =
            db_query(db, "SELECT name, content, charged FROM attachments WHERE" OF_EPISODE,
                     DB_INT(run), DB_INT(world), DB_INT(episode));
        if (!rows_next(row)) {
            return;
        }
        int64_t content = rows_integer(row, 1);
        db_run(db, "UPDATE progress SET attachment_bytes = attachment_bytes - ? WHERE run = ?",
               DB_INT(rows_integer(row, 2)), DB_INT(run));
        db_run(db, "DELETE FROM attachments WHERE" BY_NAME, DB_INT(run), DB_INT(world),
               DB_INT(episode), DB_TEXT(rows_text(row, 0)));
        content_release(db, content);
    }
}

#define SELECT_ATTACHMENTS                                                                         \
    "SELECT name, a.size, content,"                                                                \
    " iif(received = c.size, 'stored', iif(over_quota, 'over_quota', 'incomplete'))"               \
    " FROM attachments a LEFT JOIN contents c ON c.id = content WHERE"

static bool is_stored(struct rows row) {
    return strcmp(rows_text(row, 3), "stored") == 0;
}

static void put_url_encoded(struct buf *out, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    for (; *text; text++) {
        if (strchr(plain, *text)) {
            buf_put(out, text, 1);
        } else {
            buf_printf(out, "%%%02X", (uint8_t)*text);
        }
    }
}

void attachments_put_json(struct buf *out, struct db *db, const struct run *run, uint32_t world,
                          uint64_t episode) {
    struct rows rows = db_query(db, SELECT_ATTACHMENTS OF_EPISODE " ORDER BY name",
                                DB_INT(run->key), DB_INT(world), DB_INT(episode));
    json_begin_array(out, "attachments");
    while (rows_next(rows)) {
        struct buf url = {0};
        buf_printf(&url,
                   "/v1/runs/%s/worlds/%" PRIu32 "/attachment?episode=%" PRIu64 "&name=", run->id,
                   world, episode);
        put_url_encoded(&url, rows_text(rows, 0));
        json_begin_object(out, NULL);
        json_put_string(out, "name", rows_text(rows, 0));
        json_put_number(out, "size_bytes", (double)(uint64_t)rows_integer(rows, 1));
        json_put_string(out, "state", rows_text(rows, 3));
        json_put_string(out, "url", is_stored(rows) ? buf_text(&url) : NULL);
        json_end_object(out);
        out->failed |= url.failed;
        buf_free(&url);
    }
    json_end_array(out);
}

bool store_find_attachment(struct store *store, const struct query *query,
                           struct store_content *out, struct error *error) {
    struct db *db = store_begin_read(store, READER_FOR_HTTP);
    struct run run;
    run_require(db, query->run, &run);
    struct rows row = db_query(db, SELECT_ATTACHMENTS BY_NAME, DB_INT(run.key),
                               DB_INT(query->world), DB_INT(query->episode), DB_TEXT(query->name));
    if (!rows_next(row)) {
        db_fail(db, ERROR_NOT_FOUND,
                "episode %" PRId64 " of world %" PRId64 " of run \"%s\" has no attachment \"%s\"",
                query->episode, query->world, run.id, query->name);
    } else if (!is_stored(row)) {
        db_fail(db, ERROR_NOT_FOUND, "the attachment \"%s\" is not stored: %s", query->name,
                rows_text(row, 3));
    } else {
        *out = (struct store_content){rows_integer(row, 2), (uint64_t)rows_integer(row, 1)};
    }
    return store_end_read(store, db, error);
}
