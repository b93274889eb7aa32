/*
 * Lists of runs and of groups. The SQL has only the conditions that a filter sets, and is planned
 * for their values, so that the planner starts from whichever index rules out the most. A user's
 * text is always a parameter.
 */
#include "fleet/read/read.h"

#include "store/read/run_candidates.h"

#include <assert.h>
#include <inttypes.h>

/* A longer list is fetched in several parts. */
#define ROWS_AT_A_TIME 1024

/* Whether the run `r` has the text `word`, which is in lower case. `spelling` is for its tags. */
#define HAS_WORD(spelling)                                                                         \
    "(strpos(lower(r.id), word) > 0 OR strpos(lower(r.name), word) > 0"                            \
    " OR strpos(lower(r.engine), word) > 0 OR EXISTS (SELECT FROM tags t WHERE t.run = r.key"      \
    "  AND (strpos(lower(t.key || ':' || t.value), word) > 0" spelling ")))"
#define WITH_EQUALS " OR strpos(lower(t.key || '=' || t.value), word) > 0"

/* For the run `r`, by enum run_state and then RUN_STALE. */
static const char *const state_tests[RUN_STATE_COUNT] = {
    "r.state = 0 AND r.heard_us >= " SILENT_BEFORE_US,
    "r.state = 1",
    "r.state = 2",
    "r.state = 0 AND r.heard_us < " SILENT_BEFORE_US,
};

struct list_query {
    bool is_of_groups;
    struct buf sql;
    struct buf pieces[2]; /* own two of the values */
    /* From 1. The first two are the cursor and the limit. */
    struct pg_value values[1 + PG_MAX_PARAMETERS];
    int count;
};

/* Returns the parameter's number. */
static int add_value(struct list_query *query, struct pg_value value) {
    assert(query->count < PG_MAX_PARAMETERS);
    query->values[++query->count] = value;
    return query->count;
}

enum quantity {
    SOME_RUN,
    NO_RUN,
};

/* Adds a condition on the run `r`, which for a list of groups is each of the group's in turn. */
static void require(struct list_query *query, enum quantity quantity, const char *format, ...)
    PRINTF_LIKE(3);

static void require(struct list_query *query, enum quantity quantity, const char *format, ...) {
    buf_puts(&query->sql, quantity == NO_RUN ? " AND NOT " : " AND ");
    buf_puts(&query->sql, query->is_of_groups
                              ? "EXISTS (SELECT FROM runs r WHERE r.group_key = g.key AND "
                              : "(");
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&query->sql, format, arguments);
    va_end(arguments);
    buf_puts(&query->sql, ")");
}

static void require_equal(struct list_query *query, const char *column, const char *text) {
    if (text) {
        require(query, SOME_RUN, "r.%s = $%d", column, add_value(query, PG_TEXT(text)));
    }
}

/* Has the index of trigrams rule out the runs that lack the longest piece of the text. */
static void require_trigrams(struct list_query *query, const char *text, const char *separators,
                             struct buf *longest) {
    for (struct cursor piece; search_next_word(&text, separators, &piece);) {
        if (piece.left > longest->size) {
            buf_clear(longest);
            buf_put(longest, piece.at, piece.left);
        }
    }
    query->sql.failed |= longest->failed;
    if (longest->size >= 3) {
        require(query, SOME_RUN,
                "r.key IN (SELECT run FROM run_trigrams WHERE trigrams @> trigrams($%d))",
                add_value(query, PG_TEXT(buf_text(longest))));
    }
}

/* `words` is SQL for an array, and each of them must pass `has_word`. */
static void require_words(struct list_query *query, const char *words, const char *text,
                          const char *has_word) {
    buf_printf(&query->sql,
               " AND NOT EXISTS (SELECT FROM (SELECT lower($%d COLLATE \"C\") text) given,"
               " unnest(%s) word WHERE NOT coalesce(",
               add_value(query, PG_TEXT(text)), words);
    if (query->is_of_groups) {
        buf_puts(
            &query->sql,
            "strpos(g.id, word) > 0 OR EXISTS (SELECT FROM runs r WHERE r.group_key = g.key AND ");
    }
    buf_printf(&query->sql, "%s%s, false))", has_word, query->is_of_groups ? ")" : "");
}

static void require_texts(struct list_query *query, const struct run_filter *filter) {
    if (filter->name) {
        buf_printf(&query->sql, " AND name = $%d", add_value(query, PG_TEXT(filter->name)));
    }
    require_equal(query, "engine", filter->engine);
    require_equal(query, "host_name", filter->host);
    for (size_t i = 0; i < filter->tag_count; i++) {
        require(query, SOME_RUN,
                "r.key IN (SELECT run FROM tags t WHERE t.key || ':' || value = $%d)",
                add_value(query, PG_TEXT(filter->tags[i])));
    }
    if (filter->search) {
        require_trigrams(query, filter->search, "", &query->pieces[0]);
        require_words(query, "ARRAY[text]", filter->search, HAS_WORD(""));
    }
    if (filter->words) {
        /* The index spells a tag KEY:VALUE, so each side of an "=" is a piece by itself. */
        require_trigrams(query, filter->words, " =", &query->pieces[1]);
        require_words(query, "string_to_array(text, ' ')", filter->words, HAS_WORD(WITH_EQUALS));
    }
}

/* A group has the worst status, the most active state and the earliest opening of its runs. */
static void rule_out_other_runs(struct list_query *query, const struct run_filter *filter) {
    if (filter->worst_status != STORE_ANY) {
        require(query, NO_RUN, "r.worst_status > %" PRId64, filter->worst_status);
    }
    if (filter->state != STORE_ANY) {
        for (const int *state = run_states_by_activity; *state != filter->state; state++) {
            require(query, NO_RUN, "%s", state_tests[*state]);
        }
    }
    if (filter->since_us > INT64_MIN) {
        require(query, NO_RUN, "r.opened_us < %" PRId64, filter->since_us);
    }
}

static void require_numbers(struct list_query *query, const struct run_filter *filter) {
    assert(filter->flag < FLAG_CAPACITY && filter->state < RUN_STATE_COUNT);
    if (filter->group_key) {
        require(query, SOME_RUN, "r.group_key = %" PRId64, filter->group_key);
    }
    if (filter->flag != STORE_ANY) {
        require(query, SOME_RUN, "bit_numbers(r.seen_flags) @> ARRAY[%" PRId64 "]", filter->flag);
    }
    if (filter->worst_status != STORE_ANY) {
        require(query, SOME_RUN, "r.worst_status = %" PRId64, filter->worst_status);
    }
    if (filter->state != STORE_ANY) {
        require(query, SOME_RUN, "%s", state_tests[filter->state]);
    }
    if (filter->since_us > INT64_MIN) {
        require(query, SOME_RUN, "r.opened_us >= %" PRId64, filter->since_us);
    }
    if (filter->until_us < INT64_MAX) {
        require(query, SOME_RUN, "r.opened_us < %" PRId64, filter->until_us);
    }
    if (query->is_of_groups) {
        rule_out_other_runs(query, filter);
    }
}

/* Exactly one of the two visitors is set. */
struct listing {
    struct snapshot *snapshot;
    struct scan *scan;
    void (*visit_run)(void *, const struct run_row *);
    void (*visit_group)(void *, const struct group_row *);
};

static void visit_rows(const struct listing *listing, struct pg_rows rows) {
    struct fleet_reader *reader = fleet_reader_of(listing->snapshot);
    struct scan *scan = listing->scan;
    assert(listing->visit_run || listing->visit_group);
    int key_column = listing->visit_run ? RUN_KEY_COLUMN : 0;
    batches_add(listing->visit_run ? &reader->runs : &reader->groups, rows, key_column);
    while (pg_next(&rows) && scan_take(scan, pg_get_integer(&rows, key_column))) {
        if (listing->visit_run) {
            struct run_row run = fleet_run_of(&rows);
            listing->visit_run(scan->context, &run);
        } else {
            struct group_row group = fleet_group_of(&rows);
            listing->visit_group(scan->context, &group);
        }
    }
}

static void list(const struct listing *listing, const char *select,
                 const struct run_filter *filter) {
    struct pg *pg = pg_of(listing->snapshot);
    struct scan *scan = listing->scan;
    struct list_query query = {.is_of_groups = listing->visit_group != NULL, .count = 2};
    buf_puts(&query.sql, select);
    require_texts(&query, filter);
    require_numbers(&query, filter);
    buf_puts(&query.sql, " ORDER BY key DESC LIMIT $2");
    const char *sql = buf_text(&query.sql);
    if (query.sql.failed) {
        pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
    }
    scan->newest_first = true;
    for (bool may_go_on = true; may_go_on && !scan->more && !pg->error.code;) {
        int64_t limit = smaller(fleet_rows_wanted(scan), ROWS_AT_A_TIME);
        query.values[1] = PG_INT(scan_start(scan));
        query.values[2] = PG_INT(limit);
        struct pg_rows rows = pg_unprepared(pg, sql, query.values, query.count);
        pg_hold(&rows);
        visit_rows(listing, rows);
        may_go_on = pg_count(&rows) == limit;
        pg_release(&rows);
    }
    buf_free(&query.sql);
    buf_free(&query.pieces[0]);
    buf_free(&query.pieces[1]);
}

void fleet_runs(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                void (*visit)(void *, const struct run_row *)) {
    list(&(struct listing){snapshot, scan, .visit_run = visit},
         "SELECT" RUN_COLUMNS "FROM runs r WHERE key < $1 AND id IS NOT NULL", filter);
}

void fleet_groups(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                  void (*visit)(void *, const struct group_row *)) {
    list(&(struct listing){snapshot, scan, .visit_group = visit},
         "SELECT key, id FROM groups g WHERE key < $1", filter);
}
