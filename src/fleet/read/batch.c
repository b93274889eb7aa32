#include "fleet/read/batch.h"

/* A page of the usual length is one batch. */
#define BATCH_KEYS 128
/* Past this, a kind's older answers are dropped, so that a walk over all runs stays small. */
#define KIND_MAX_BYTES (16U << 20)

struct key_list {
    size_t count;
    int64_t keys[BATCH_KEYS];
};

static void fail_without_memory(struct pg *pg) {
    pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
}

void batches_add(struct batches *batches, struct pg_rows rows, int column) {
    struct key_list *list = NULL;
    for (rows.row = -1; pg_next(&rows);) {
        int64_t key = pg_get_integer(&rows, column);
        if (table_get(&batches->list_at, (uint64_t)key) != TABLE_NONE) {
            continue;
        }
        if (!list || list->count == BATCH_KEYS) {
            list = buf_extend(&batches->lists, sizeof *list);
            if (!list) {
                fail_without_memory(rows.pg);
                return;
            }
            list->count = 0;
        }
        list->keys[list->count++] = key;
        uint32_t at = (uint32_t)(list - (struct key_list *)batches->lists.data);
        if (!table_put(&batches->list_at, (uint64_t)key, at)) {
            fail_without_memory(rows.pg);
        }
    }
}

static struct pg_rows *answer_at(const struct batch_answers *answers, uint32_t at) {
    return (struct pg_rows *)answers->all.data + at;
}

static void drop_all_but_latest(struct batch_answers *answers) {
    pg_release(&answers->spared);
    for (uint32_t at = 0; at < answers->at.count; at++) {
        if (at == answers->latest) {
            answers->spared = *answer_at(answers, at);
        } else {
            pg_release(answer_at(answers, at));
        }
    }
    table_clear(&answers->at);
    buf_clear(&answers->all);
    answers->bytes = 0;
}

void batches_free(struct batches *batches) {
    for (int kind = 0; kind < BATCH_KIND_COUNT; kind++) {
        struct batch_answers *answers = &batches->answers[kind];
        drop_all_but_latest(answers);
        pg_release(&answers->spared);
        table_free(&answers->at);
        buf_free(&answers->all);
    }
    table_free(&batches->list_at);
    buf_free(&batches->lists);
    *batches = (struct batches){0};
}

/* Its place among the answers, or TABLE_NONE after an error. */
static uint32_t keep(struct batch_answers *answers, uint64_t question, struct pg_rows rows) {
    if (answers->bytes > KIND_MAX_BYTES) {
        drop_all_but_latest(answers);
    }
    uint32_t at = answers->at.count;
    if (!buf_try_reserve(&answers->all, sizeof rows) || !table_reserve(&answers->at, at + 1)) {
        fail_without_memory(rows.pg);
    }
    if (rows.pg->error.code) {
        return TABLE_NONE;
    }
    answers->bytes += pg_hold(&rows);
    buf_put(&answers->all, &rows, sizeof rows);
    table_put(&answers->at, question, at);
    return at;
}

/* Moves to just before the key's first row, or its first from `number` on if that is given. */
static void seek(struct pg_rows *rows, int64_t key, const int64_t *number) {
    int low = 0;
    for (int high = pg_count(rows); low < high;) {
        rows->row = low + (high - low) / 2;
        int64_t its_key = pg_get_integer(rows, 0);
        if (its_key < key || (its_key == key && number && pg_get_integer(rows, 1) < *number)) {
            low = rows->row + 1;
        } else {
            high = rows->row;
        }
    }
    rows->row = low - 1;
}

struct batch_rows batch_rows(struct batches *batches, struct pg *pg, enum batch_kind kind,
                             const char *sql, int64_t key, int64_t block) {
    struct batch_answers *answers = &batches->answers[kind];
    const int64_t *keys = &key;
    size_t count = 1;
    uint32_t list_at = table_get(&batches->list_at, (uint64_t)key);
    if (block == 0 && list_at != TABLE_NONE) {
        const struct key_list *list = (struct key_list *)batches->lists.data + list_at;
        keys = list->keys;
        count = list->count;
    }
    const int64_t asked[] = {keys[0], (int64_t)count, block};
    uint64_t question = hash_bytes(asked, sizeof asked);
    uint32_t at = table_get(&answers->at, question);
    bool is_new = at == TABLE_NONE;
    if (is_new) {
        at = keep(answers, question, pg_query(pg, sql, PG_INTS(keys, count), PG_INT(block)));
    }
    if (at == TABLE_NONE) {
        return (struct batch_rows){.row.pg = pg};
    }
    answers->latest = at;
    struct batch_rows rows = {*answer_at(answers, at), key, is_new};
    seek(&rows.row, key, NULL);
    return rows;
}

bool batch_next(struct batch_rows *rows) {
    return pg_next(&rows->row) && pg_get_integer(&rows->row, 0) == rows->key;
}

bool batch_find(struct batch_rows *rows, int64_t number) {
    seek(&rows->row, rows->key, &number);
    return batch_next(rows) && pg_get_integer(&rows->row, 1) == number;
}
