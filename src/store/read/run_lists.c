/* Lists of runs and of groups: an index proposes candidates, and the whole filter checks each. */
#include "store/read/read.h"

#include "base/clock.h"
#include "store/read/run_candidates.h"
#include "store/tables/run_table.h"

#include <stdio.h>

/* run_state_now in SQL. ?1 is the time before which a live run is stale. */
#define STATE_NOW "iif(state = 0 AND active_us < ?1, 3, state)"
_Static_assert(RUN_LIVE == 0 && RUN_STALE == 3, "STATE_NOW spells these out");
/* These take the parameters of `passes_rest`. */
#define HAS_ENGINE "(?10 IS NULL OR engine = ?10)"
#define HAS_FLAG "(?7 < 0 OR seen_flags >> ?7 & 1)"
/* The digits are run_states_by_activity. */
#define GROUP_STATE "substr('0312', min(instr('0312', " STATE_NOW ")), 1) + 0"
/* These two take a text as ?2. With ?3, a tag is also spelled KEY=VALUE. */
#define HAS_TAG " t.key || ':' || value = ?2"
#define HAS_TEXT                                                                                   \
    " (instr(lower(r.id), lower(?2)) OR instr(lower(r.name), lower(?2))"                           \
    " OR instr(lower(engine), lower(?2)) OR EXISTS (SELECT 1 FROM tags t WHERE t.run = r.key"      \
    "  AND (instr(lower(t.key || ':' || value), lower(?2))"                                        \
    "   OR ?3 AND instr(lower(t.key || '=' || value), lower(?2)))))"
_Static_assert(STORE_ANY + 1 == 0, "the filters spell it out");

/* How to tell whether the run, or the group, with some key passes a filter. */
struct test {
    const char *has_tag;
    const char *has_text;
    const char *passes_rest;
};

static const struct test run_test = {
    "SELECT 1 FROM tags t NOT INDEXED WHERE run = ?1 AND" HAS_TAG,
    "SELECT 1 FROM runs r WHERE key = ?1 AND" HAS_TEXT,
    "SELECT 1 FROM runs r CROSS JOIN progress p WHERE r.key = ?3 AND p.run = r.key"
    " AND (?2 IS NULL OR name = ?2) AND ?9 IN (0, group_key) AND opened_us >= ?4"
    " AND opened_us < ?5 AND ?6 IN (-1, worst_status) AND ?8 IN (-1, " STATE_NOW ")"
    " AND " HAS_FLAG " AND " HAS_ENGINE,
};

static const struct test group_test = {
    "SELECT 1 FROM runs r CROSS JOIN tags t WHERE group_key = ?1 AND run = r.key AND" HAS_TAG,
    "SELECT 1 FROM groups g CROSS JOIN runs r WHERE g.key = ?1 AND group_key = ?1"
    " AND (instr(g.id, lower(?2)) OR" HAS_TEXT ")",
    "SELECT 1 FROM groups g WHERE key = ?3 AND (?2 IS NULL OR name = ?2) AND ?9 = 0 AND ("
    " SELECT min(opened_us) >= ?4 AND min(opened_us) < ?5 AND ?6 IN (-1, max(worst_status))"
    "  AND ?8 IN (-1, " GROUP_STATE ") AND max(" HAS_FLAG ") AND max(" HAS_ENGINE ")"
    " FROM runs r CROSS JOIN progress p WHERE p.run = r.key AND group_key = g.key)",
};

static bool passes(struct db *db, const struct test *test, int64_t key,
                   const struct run_filter *filter) {
    assert(filter->flag < FLAG_CAPACITY);
    for (size_t i = 0; i < filter->tag_count; i++) {
        if (!db_integer(db, test->has_tag, DB_INT(key), DB_TEXT(filter->tags[i]))) {
            return false;
        }
    }
    if (filter->search &&
        !db_integer(db, test->has_text, DB_INT(key), DB_TEXT(filter->search), DB_INT(false))) {
        return false;
    }
    const char *rest = filter->words;
    for (struct cursor word; search_next_word(&rest, " ", &word);) {
        if (!db_integer(db, test->has_text, DB_INT(key), DB_BLOB(word.at, word.left),
                        DB_INT(true))) {
            return false;
        }
    }
    return db_integer(db, test->passes_rest, DB_INT(clock_wall_us() - RUN_STALE_AFTER_US),
                      DB_TEXT(filter->name), DB_INT(key), DB_INT(filter->since_us),
                      DB_INT(filter->until_us), DB_INT(filter->worst_status), DB_INT(filter->flag),
                      DB_INT(filter->state), DB_INT(filter->group_key), DB_TEXT(filter->engine));
}

void read_runs(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
               void (*visit)(void *, const struct run_row *)) {
    struct db *db = db_of(snapshot);
    scan->newest_first = true;
    if (filter->host) { /* only a fleet's runs have one */
        return;
    }
    struct rows rows = run_candidates(db, filter, scan_start(scan));
    while (rows_next(rows)) {
        int64_t key = rows_integer(rows, 0);
        if (!passes(db, &run_test, key, filter)) {
            continue;
        }
        if (!scan_take(scan, key)) {
            return;
        }
        struct run_row run;
        if (run_load(db, key, &run)) {
            visit(scan->context, &run);
        }
    }
}

/* The groups of the candidates met so far that may yet be listed, in rising order of their keys. */
struct waiting_groups {
    struct buf keys; /* of int64_t */
    size_t count;
};

static void add_waiting(struct waiting_groups *waiting, int64_t key) {
    if (!buf_reserve(&waiting->keys, sizeof key)) {
        return;
    }
    int64_t *keys = (int64_t *)waiting->keys.data;
    size_t at = 0;
    for (size_t end = waiting->count; at < end;) {
        size_t middle = (at + end) / 2;
        if (keys[middle] < key) {
            at = middle + 1;
        } else {
            end = middle;
        }
    }
    if (at == waiting->count || keys[at] != key) {
        memmove(keys + at + 1, keys + at, (waiting->count - at) * sizeof key);
        keys[at] = key;
        waiting->keys.size = ++waiting->count * sizeof key;
    }
}

/* The largest key, which is taken out, if it is at least `least`. Otherwise 0. */
static int64_t take_waiting(struct waiting_groups *waiting, int64_t least) {
    const int64_t *keys = (const int64_t *)waiting->keys.data;
    if (waiting->count == 0 || keys[waiting->count - 1] < least) {
        return 0;
    }
    waiting->keys.size = --waiting->count * sizeof *keys;
    return keys[waiting->count];
}

/* False once the scan has had enough. */
static bool list_group(struct db *db, int64_t key, const struct run_filter *filter,
                       struct scan *scan, void (*visit)(void *, const struct group_row *)) {
    if (!passes(db, &group_test, key, filter)) {
        return true;
    }
    if (!scan_take(scan, key)) {
        return false;
    }
    struct group_row group = {.key = key};
    const char *id = db_text(db, "SELECT id FROM groups WHERE key = ?", DB_INT(key));
    snprintf(group.id, sizeof group.id, "%s", id ? id : "");
    visit(scan->context, &group);
    return true;
}

/*
 * No group has a larger key than any of its runs. So once the candidates have come down to some
 * key, every group from that key up has been met, and can be listed in order.
 */
void read_groups(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                 void (*visit)(void *, const struct group_row *)) {
    struct db *db = db_of(snapshot);
    scan->newest_first = true;
    if (filter->host) {
        return;
    }
    int64_t below = scan_start(scan);
    struct waiting_groups waiting = {0};
    struct rows rows = run_candidates(db, filter, STORE_MAX_NUMBER);
    for (bool going = true; going;) {
        int64_t run = rows_next(rows) ? rows_integer(rows, 0) : 0;
        int64_t group = db_integer(db, "SELECT group_key FROM runs WHERE key = ?", DB_INT(run));
        if (group && group < below) {
            add_waiting(&waiting, group);
        }
        while (going && (group = take_waiting(&waiting, run))) {
            going = list_group(db, group, filter, scan, visit);
        }
        going &= run > 0;
    }
    if (waiting.keys.failed) {
        db_no_memory(db);
    }
    buf_free(&waiting.keys);
}
