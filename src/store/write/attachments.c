#include "store/write/attachments.h"

#include "clip/clip.h"
#include "store/tables/content_table.h"
#include "store/tables/run_table.h"

#define OF_EPISODE " (run, world, episode) = (?, ?, ?)"
#define BY_NAME OF_EPISODE " AND name = ?"

/*
 * A sender names content that it has sent before by its hash alone, so while its run is open, such
 * content outlives its last episode as a spare: a row with one of these in place of a world.
 */
#define SPARE_USED_ONCE (-1) /* the latest under each name */
#define SPARE_USED_AGAIN (-2)
#define MAX_SPARES 32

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
    db_run(db, "REPLACE INTO attachments VALUES (?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, NULL)",
           DB_INT(run->key), DB_INT(piece->world), DB_INT(piece->episode), DB_TEXT(piece->name),
           DB_INT(piece->hash), DB_INT(piece->total_size), DB_INT(placement.content),
           DB_INT(placement.charged), DB_INT(placement.over_quota));
    if (placement.charged) {
        /* Episodes that named this content while it was missing have it now. */
        db_run(db,
               "UPDATE attachments SET content = ? WHERE (run, hash, size) = (?, ?, ?)"
               " AND content IS NULL AND NOT over_quota",
               DB_INT(placement.content), DB_INT(run->key), DB_INT(piece->hash),
               DB_INT(piece->total_size));
    }
    run->attachment_bytes += placement.charged;
    return placement.content;
}

/* For a shipper's cursor. A content's last piece completes all the attachments that wait for it. */
static void number_change(struct db *db, int64_t run, const struct store_piece *piece,
                          bool was_partial) {
    db_run(db, "UPDATE counters SET last_attachment = last_attachment + 1");
    db_run(db,
           "UPDATE attachments SET change = (SELECT last_attachment FROM counters) WHERE" BY_NAME,
           DB_INT(run), DB_INT(piece->world), DB_INT(piece->episode), DB_TEXT(piece->name));
    if (was_partial && piece->offset + piece->size == piece->total_size) {
        db_run(db,
               "UPDATE attachments INDEXED BY attachments_by_hash"
               " SET change = (SELECT last_attachment FROM counters)"
               " WHERE (run, hash, size) = (?, ?, ?) AND content > 0 AND world >= 0",
               DB_INT(run), DB_INT(piece->hash), DB_INT(piece->total_size));
    }
}

bool attachments_put_piece(struct db *db, struct run_row *run, uint64_t quota_bytes,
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
    bool was_partial =
        db_integer(db, "SELECT received < size FROM contents WHERE id = ?", DB_INT(content));
    content_append(db, content, piece);
    number_change(db, run->key, piece, was_partial);
    if (content || piece->offset != piece->total_size) {
        return true;
    }
    return !db_integer(db, "SELECT NOT over_quota FROM attachments WHERE" BY_NAME, DB_INT(run->key),
                       DB_INT(piece->world), DB_INT(piece->episode), DB_TEXT(piece->name));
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

bool attachments_show_a_flag(struct db *db, int64_t run, const struct world_summary *episode) {
    const char *sql = "SELECT 1 FROM attachments WHERE" OF_EPISODE " AND name = ?4 || ?5"
                      " AND NOT over_quota AND NOT EXISTS (SELECT 1 FROM attachments"
                      "  WHERE run = ?1 AND world >= 0 AND (world, episode) < (?2, ?3)"
                      "  AND name = ?4 || ?5)";
    for (uint32_t left = episode->seen_flags & ~FLAGS_INVALID; left; left &= left - 1) {
        if (db_integer(db, sql, DB_INT(run), DB_INT(episode->world), DB_INT(episode->episode),
                       DB_TEXT(CLIP_FLAG_PREFIX), DB_TEXT(flag_names[flags_lowest(left)]))) {
            return true;
        }
    }
    return false;
}

int64_t attachments_charged(struct db *db, int64_t run, int64_t world, int64_t episode) {
    return db_integer(db, "SELECT sum(charged) FROM attachments WHERE" OF_EPISODE, DB_INT(run),
                      DB_INT(world), DB_INT(episode));
}

/* Removes the spare that `row` gives the world and episode of, if it gives one. */
static bool remove_spare(struct db *db, int64_t run, struct rows row) {
    if (!rows_next(row)) {
        return false;
    }
    attachments_remove(db, run, rows_integer(row, 0), rows_integer(row, 1));
    return true;
}

/* Leaves the newest `count`, and prefers those that were used again. */
static void trim_spares(struct db *db, int64_t run, int count) {
    const char *sql = "SELECT world, episode FROM attachments WHERE run = ? AND world < 0"
                      " ORDER BY world, episode DESC LIMIT 1 OFFSET ?";
    while (remove_spare(db, run, db_query(db, sql, DB_INT(run), DB_INT(count)))) {
    }
}

/* `row` has the name, hash, size, content and charge of an attachment that is about to go. */
static void add_spare(struct db *db, int64_t run, struct rows row) {
    const char *name = rows_text(row, 0);
    int64_t content = rows_integer(row, 3);
    /* Only content's first use is charged. */
    int world = rows_integer(row, 4) ? SPARE_USED_ONCE : SPARE_USED_AGAIN;
    const char *replaced = "SELECT world, episode FROM attachments WHERE run = ? AND world < 0"
                           " AND (content = ? OR (world = ?3 AND ?3 = ? AND name = ?))";
    while (remove_spare(db, run,
                        db_query(db, replaced, DB_INT(run), DB_INT(content), DB_INT(world),
                                 DB_INT(SPARE_USED_ONCE), DB_TEXT(name)))) {
    }
    db_run(db,
           "INSERT INTO attachments SELECT ?1, ?2, coalesce(max(episode), 0) + 1, ?, ?, ?, ?, 0, 0,"
           " NULL FROM attachments WHERE run = ?1 AND world = ?2",
           DB_INT(run), DB_INT(world), DB_TEXT(name), DB_INT(rows_integer(row, 1)),
           DB_INT(rows_integer(row, 2)), DB_INT(content));
}

void attachments_retire(struct db *db, const struct run_row *run, int64_t world, int64_t episode) {
    if (run_may_go_on(db, run)) {
        struct rows last_uses =
            db_query(db,
                     "SELECT name, hash, size, content, charged FROM attachments a"
                     " WHERE" OF_EPISODE " AND content AND NOT EXISTS ("
                     "  SELECT 1 FROM attachments b INDEXED BY attachments_by_hash"
                     "  WHERE (b.run, b.hash, b.size, b.content) = (?1, a.hash, a.size, a.content)"
                     "  AND b.world >= 0 AND (b.world, b.episode) != (?2, ?3))",
                     DB_INT(run->key), DB_INT(world), DB_INT(episode));
        while (rows_next(last_uses)) {
            add_spare(db, run->key, last_uses);
            trim_spares(db, run->key, MAX_SPARES);
        }
    }
    attachments_remove(db, run->key, world, episode);
}

void attachments_remove_spares(struct db *db, int64_t run) {
    trim_spares(db, run, 0);
}
