#include "store/tables/content_table.h"

/* Bounds what a download holds, and the work of one step of purging. */
#define PIECE_MAX_BYTES (256U << 10)
#define PIECES_PER_PURGE 32

int64_t content_checksum(struct cursor bytes) {
    return (int64_t)(hash_bytes(bytes.at, bytes.left) >> 1);
}

int64_t content_begin(struct db *db, uint64_t hash, uint64_t size) {
    db_run(db, "INSERT INTO contents VALUES (NULL, ?, ?, 0)", DB_INT(hash), DB_INT(size));
    return sqlite3_last_insert_rowid(db->handle);
}

struct cursor content_read(struct db *db, int64_t id, uint64_t offset) {
    struct rows row = db_query(db,
                               "SELECT start, bytes, ifnull(checksum, -1) FROM pieces"
                               " WHERE content = ? AND start <= ? ORDER BY start DESC",
                               DB_INT(id), DB_INT(offset));
    if (!rows_next(row)) {
        return (struct cursor){0};
    }
    struct cursor bytes = rows_blob(row, 1);
    if (rows_integer(row, 2) >= 0 && rows_integer(row, 2) != content_checksum(bytes)) {
        return (struct cursor){0};
    }
    cursor_bytes(&bytes, offset - (uint64_t)rows_integer(row, 0));
    if (bytes.failed) {
        return (struct cursor){0};
    }
    return bytes;
}

static bool same_bytes(struct db *db, int64_t a, int64_t b) {
    struct rows pieces =
        db_query(db, "SELECT start, bytes FROM pieces WHERE content = ? ORDER BY start", DB_INT(a));
    while (rows_next(pieces)) {
        uint64_t offset = (uint64_t)rows_integer(pieces, 0);
        for (struct cursor left = rows_blob(pieces, 1); left.left;) {
            struct cursor right = content_read(db, b, offset);
            size_t size = smaller(left.left, right.left);
            if (size == 0 || memcmp(cursor_bytes(&left, size), right.at, size) != 0) {
                return false;
            }
            offset += size;
        }
    }
    return !db->error.code;
}

/* The sender's hash only picks a few candidates: the bytes decide. */
static void share_if_equal(struct db *db, int64_t id, const struct store_piece *last) {
    struct rows candidates = db_query(db,
                                      "SELECT id FROM contents WHERE hash = ? AND id != ?"
                                      " AND size = ? AND received = size ORDER BY id DESC LIMIT 4",
                                      DB_INT(last->hash), DB_INT(id), DB_INT(last->total_size));
    while (rows_next(candidates)) {
        int64_t other = rows_integer(candidates, 0);
        if (same_bytes(db, id, other)) {
            db_run(db, "UPDATE attachments SET content = ? WHERE content = ?", DB_INT(other),
                   DB_INT(id));
            content_release(db, id);
            return;
        }
    }
}

void content_append(struct db *db, int64_t id, const struct store_piece *piece) {
    if (piece->size == 0) {
        return;
    }
    bool is_next = db_run(db,
                          "UPDATE contents SET received = received + ?1 WHERE id = ? AND hash = ?"
                          " AND size = ? AND received = ? AND ?1 <= size - received",
                          DB_INT(piece->size), DB_INT(id), DB_INT(piece->hash),
                          DB_INT(piece->total_size), DB_INT(piece->offset));
    if (!is_next) {
        return;
    }
    for (size_t at = 0; at < piece->size; at += PIECE_MAX_BYTES) {
        size_t size = smaller(piece->size - at, PIECE_MAX_BYTES);
        db_run(db, "INSERT INTO pieces VALUES (?, ?, ?, ?)", DB_INT(id), DB_INT(piece->offset + at),
               DB_BLOB(piece->bytes + at, size),
               DB_INT(content_checksum((struct cursor){.at = piece->bytes + at, .left = size})));
    }
    if (piece->offset + piece->size == piece->total_size) {
        share_if_equal(db, id, piece);
    }
}

void content_release(struct db *db, int64_t id) {
    db_run(db,
           "UPDATE contents SET hash = NULL"
           " WHERE id = ?1 AND NOT EXISTS (SELECT 1 FROM attachments WHERE content = ?1)",
           DB_INT(id));
}

bool contents_purge(struct db *db) {
    bool any = false;
    for (int pieces_left = db_step_size(db, PIECES_PER_PURGE); pieces_left > 0;) {
        int64_t id = db_integer(db, "SELECT id FROM contents WHERE hash IS NULL");
        if (!id) {
            break;
        }
        any = true;
        pieces_left -=
            db_run(db,
                   "DELETE FROM pieces"
                   " WHERE rowid IN (SELECT rowid FROM pieces WHERE content = ? LIMIT ?)",
                   DB_INT(id), DB_INT(pieces_left));
        if (pieces_left > 0) {
            db_run(db, "DELETE FROM contents WHERE id = ?", DB_INT(id));
        }
    }
    return any;
}
