#include "store/tables/id_bitmaps.h"

#include <assert.h>

static void flush_word(struct marker *marker, int kind) {
    struct mark_word *at = &marker->words[kind];
    if (!at->bits) {
        return;
    }
    if (!marker->clearing) {
        db_run(marker->db,
               "INSERT INTO marks VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET bits = bits | ?4",
               DB_INT(at->run), DB_INT(kind), DB_INT(at->word), DB_INT(at->bits));
    } else if (!db_run(marker->db,
                       "DELETE FROM marks WHERE (run, kind, word) = (?, ?, ?) AND bits & ~? = 0",
                       DB_INT(at->run), DB_INT(kind), DB_INT(at->word), DB_INT(at->bits))) {
        db_run(marker->db, "UPDATE marks SET bits = bits & ~? WHERE (run, kind, word) = (?, ?, ?)",
               DB_INT(at->bits), DB_INT(at->run), DB_INT(kind), DB_INT(at->word));
    }
    at->bits = 0;
}

static void put(struct marker *marker, int64_t run, int kind, int64_t id) {
    struct mark_word *at = &marker->words[kind];
    if (at->run != run || at->word != id / MARK_WORD_IDS) {
        flush_word(marker, kind);
        *at = (struct mark_word){.run = run, .word = id / MARK_WORD_IDS};
    }
    at->bits |= 1ULL << ((uint64_t)id % MARK_WORD_IDS);
}

void marker_put_event(struct marker *marker, int64_t run, int64_t id) {
    put(marker, run, MARK_EVENT, id);
}

void marker_put_episode(struct marker *marker, int64_t run, int64_t id, enum status status,
                        uint32_t seen_flags) {
    assert(status < STATUS_COUNT);
    put(marker, run, MARK_EPISODE, id);
    put(marker, run, MARK_STATUS + (int)status, id);
    for (uint32_t left = seen_flags; left; left &= left - 1) {
        put(marker, run, MARK_FLAG + __builtin_ctz(left), id);
    }
}

void marker_flush(struct marker *marker) {
    for (int kind = 0; kind < MARK_KIND_COUNT; kind++) {
        flush_word(marker, kind);
    }
}

#define BOTH_MARKS                                                                                 \
    "SELECT a.word, a.bits & b.bits FROM marks a CROSS JOIN marks b"                               \
    " WHERE a.run = ?1 AND a.kind = ? AND b.run = ?1 AND b.kind = ? AND b.word = a.word"

struct mark_scan marks_scan(struct db *db, int64_t run, int rarer, int other, bool newest_first,
                            int64_t start) {
    assert(rarer < MARK_KIND_COUNT && other < MARK_KIND_COUNT);
    const char *sql = newest_first ? BOTH_MARKS " AND a.word <= ? ORDER BY a.word DESC"
                                   : BOTH_MARKS " AND a.word >= ? ORDER BY a.word";
    struct rows rows =
        db_query(db, sql, DB_INT(run), DB_INT(rarer), DB_INT(other), DB_INT(start / MARK_WORD_IDS));
    return (struct mark_scan){.rows = rows, .newest_first = newest_first, .start = start};
}

bool marks_next(struct mark_scan *scan, int64_t *id) {
    bool is_beyond_start = false;
    while (!is_beyond_start) {
        while (!scan->bits) {
            if (!rows_next(scan->rows)) {
                return false;
            }
            scan->word = rows_integer(scan->rows, 0);
            scan->bits = (uint64_t)rows_integer(scan->rows, 1);
        }
        int64_t first = scan->word * MARK_WORD_IDS;
        if (scan->newest_first) {
            *id = first + 63 - __builtin_clzll(scan->bits);
            is_beyond_start = *id < scan->start;
        } else {
            *id = first + __builtin_ctzll(scan->bits);
            is_beyond_start = *id > scan->start;
        }
        scan->bits &= ~(1ULL << (*id - first));
    }
    return true;
}

int64_t marks_first(struct db *db, int64_t run, int kind) {
    struct rows rows = db_query(
        db, "SELECT word, bits FROM marks WHERE (run, kind) = (?, ?) ORDER BY word LIMIT 1",
        DB_INT(run), DB_INT(kind));
    int64_t id = 0;
    marks_next(&(struct mark_scan){.rows = rows}, &id);
    rows_finish(rows);
    return id;
}
