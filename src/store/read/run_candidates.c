#include "store/read/run_candidates.h"

#include "base/text.h"
#include "store/tables/run_index.h"

/* Members that this many runs pass are all taken to be common. */
#define MOST_COUNTED 256

/* A query with the parameters `below`, and then these. */
struct source {
    const char *sql;
    struct db_value values[2];
};

/* Collects sources, and keeps the one that gives the fewest rows. */
struct choice {
    struct db *db;
    int64_t below;
    struct source best;
    int best_count; /* -1 until a second source makes it worth counting */
};

static struct rows query(const struct choice *choice, const struct source *source) {
    return db_query(choice->db, source->sql, DB_INT(choice->below), source->values[0],
                    source->values[1]);
}

static int count_up_to(const struct choice *choice, const struct source *source, int most) {
    struct rows rows = query(choice, source);
    int count = 0;
    while (count < most && rows_next(rows)) {
        count++;
    }
    return count;
}

static void offer(struct choice *choice, struct source source) {
    if (!choice->best.sql) {
        choice->best = source;
        return;
    }
    if (choice->best_count < 0) {
        choice->best_count = count_up_to(choice, &choice->best, MOST_COUNTED);
    }
    int count = count_up_to(choice, &source, choice->best_count);
    if (count < choice->best_count) {
        choice->best = source;
        choice->best_count = count;
    }
}

static void offer_facet(struct choice *choice, int64_t facet) {
    offer(choice, (struct source){"SELECT run FROM run_index_facets WHERE run < ? AND facet = ?"
                                  " ORDER BY run DESC",
                                  {DB_INT(facet)}});
}

/* False also for bytes that are not UTF-8, which the index would split in its own way. */
static bool is_indexed_search(struct cursor word) {
    const char *text = (const char *)word.at;
    size_t characters = 0;
    for (size_t left = word.left; left > 0; characters++) {
        size_t length = text_decode(text, left, &(uint32_t){0});
        if (length == 0) {
            return false;
        }
        text += length;
        left -= length;
    }
    return characters >= RUN_INDEX_SHORTEST_SEARCH;
}

bool search_next_word(const char **rest, const char *separators, struct cursor *word) {
    if (!*rest) {
        return false;
    }
    *rest += strspn(*rest, separators);
    *word = (struct cursor){.at = (const uint8_t *)*rest, .left = strcspn(*rest, separators)};
    *rest += word->left;
    return word->left > 0;
}

static void offer_texts(struct choice *choice, const char *search, const char *separators) {
    for (struct cursor word; search_next_word(&search, separators, &word);) {
        if (is_indexed_search(word)) {
            /* In quotes, the user's text is one phrase and never FTS5's syntax. */
            offer(choice, (struct source){"SELECT rowid FROM run_index_texts WHERE rowid < ?"
                                          " AND text MATCH printf('\"%w\"', ?) ORDER BY rowid DESC",
                                          {DB_BLOB(word.at, word.left)}});
        }
    }
}

struct rows run_candidates(struct db *db, const struct run_filter *filter, int64_t below) {
    struct choice choice = {.db = db, .below = below, .best_count = -1};
    if (filter->group_key) {
        offer(&choice, (struct source){
                           "SELECT key FROM runs WHERE key < ? AND group_key = ? ORDER BY key DESC",
                           {DB_INT(filter->group_key)}});
    }
    if (filter->name) {
        offer(&choice,
              (struct source){"SELECT key FROM runs WHERE key < ? AND name = ? ORDER BY key DESC",
                              {DB_TEXT(filter->name)}});
    }
    for (size_t i = 0; i < filter->tag_count; i++) {
        offer(&choice,
              (struct source){"SELECT run FROM tags INDEXED BY run_index_tags"
                              " WHERE run < ? AND key || ':' || value = ? ORDER BY run DESC",
                              {DB_TEXT(filter->tags[i])}});
    }
    if (filter->flag != STORE_ANY) {
        offer_facet(&choice, filter->flag);
    }
    if (filter->worst_status != STORE_ANY) {
        offer_facet(&choice, FACET_OF_WORST_STATUS(filter->worst_status));
    }
    if (filter->state != STORE_ANY) {
        offer_facet(&choice, FACET_OF_STATE(filter->state == RUN_STALE ? RUN_LIVE : filter->state));
    }
    offer_texts(&choice, filter->engine, "");
    offer_texts(&choice, filter->search, "");
    /* The index spells a tag KEY:VALUE, so each side of an "=" is looked up by itself. */
    offer_texts(&choice, filter->words, " =");
    if (!choice.best.sql || filter->since_us > INT64_MIN || filter->until_us < INT64_MAX) {
        offer(&choice,
              (struct source){"SELECT key FROM run_index_times CROSS JOIN runs"
                              " WHERE block <= ?1 >> 8 AND last_us >= ?2 AND first_us < ?3"
                              " AND key BETWEEN block << 8 AND min(block << 8 | 255, ?1 - 1)"
                              " ORDER BY block DESC, key DESC",
                              {DB_INT(filter->since_us), DB_INT(filter->until_us)}});
    }
    return query(&choice, &choice.best);
}
