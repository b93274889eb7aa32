#include "store/write/attachments.h"

#include "store/sqlite/content_table.h"

#define OF_EPISODE " (run, world, episode) = (?, ?, ?)"
#define BY_NAME OF_EPISODE " AND name = ?"

/* Where an attachment's bytes go, and what they cost its run. */
struct placement {
    int64_t content; /* or 0 */
    uint64_t charged;
    bool over_quota;
};

/* Within one run the sender's hash is trusted, since a wrong one harms only that run. */
static struct placement place(struct db *db, const struct run_row *run, uint64_t quota_bytes,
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
static int64_t begin_attachment(struct db *db, struct run_row *run, uint64_t quota_bytes,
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

void attachments_put_piece(struct db *db, struct run_row *run, uint64_t quota_bytes,
                           const struct store_piece *piece) {
    struct rows row =
        db_query(db, "SELECT content, charged FROM attachments WHERE" BY_NAME, DB_INT(run->key),
                 DB_INT(piece->world), DB_INT(piece->episode), DB_TEXT(piece->name));
    bool known = rows_next(row);
    int64_t content = 0;
    uint64_t charged = 0;
    if (known) {
        content = rows_integer(row, 0);
        charged = (uint64_t)rows_integer(row, 1);
    }
    /* A piece at the start begins it again; one at the end names content that was sent before. */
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
