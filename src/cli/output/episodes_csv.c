#include "cli/output/episodes_csv.h"

#include "base/table.h"
#include "cli/output/csv.h"
#include "cli/output/print.h"

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A column is an episode's member, or a member of the object `within` it, titled WITHIN_KEY. */
static const struct {
    const char *within;
    const char *key;
} columns[] = {
    {NULL, "id"},
    {NULL, "world"},
    {NULL, "episode"},
    {NULL, "ended_at"},
    {NULL, "ended_by"},
    {NULL, "t_s"},
    {NULL, "frames"},
    {NULL, "status"},
    {NULL, "worst_status"},
    {NULL, "seen_flags"},
    {NULL, "peak_penetration_m"},
    {"peak", "a"},
    {"peak", "b"},
    {"peak", "t_s"},
    {"failure", "flag"},
    {"failure", "rule"},
    {"failure", "a"},
    {"failure", "b"},
    {"failure", "t_s"},
    {"failure", "depth_m"},
    {"failure", "limit_m"},
    {NULL, "problem"},
};

/* Each is the largest over the episode's fits. */
static const char *const fit_columns[] = {"peak_lean_ratio", "peak_wall_penetration_m"};

/* Distinct keys, in the order in which they came. */
struct keys {
    struct buf copies;   /* a char pointer for each */
    struct table places; /* by the key's hash */
};

struct episodes_csv {
    const cJSON *newest_run;
    struct keys run_ids;
    struct buf runs; /* a cJSON pointer for each of `run_ids` */
    struct keys tags;
    struct keys outcomes;
    FILE *spool; /* a struct spooled_row before the text of each row */
    bool no_memory;
};

struct spooled_row {
    size_t size;
    size_t outcomes; /* how many of the outcome columns were known when it was written */
};

static size_t keys_count(const struct keys *keys) {
    return keys->copies.size / sizeof(char *);
}

static char *keys_at(const struct keys *keys, size_t place) {
    return ((char **)keys->copies.data)[place];
}

/* Its place, or TABLE_NONE. `hash` is left at the key's slot, or at a free one. */
static uint32_t keys_find(const struct keys *keys, const char *key, uint64_t *hash) {
    for (*hash = hash_bytes(key, strlen(key));; ++*hash) {
        uint32_t place = table_get(&keys->places, *hash);
        if (place == TABLE_NONE || strcmp(keys_at(keys, place), key) == 0) {
            return place;
        }
    }
}

/* Its place, new or old. TABLE_NONE if memory is short. */
static uint32_t keys_add(struct keys *keys, const char *key) {
    uint64_t hash = 0;
    uint32_t place = keys_find(keys, key, &hash);
    if (place != TABLE_NONE) {
        return place;
    }
    place = (uint32_t)keys_count(keys);
    char *copy = strdup(key);
    if (!copy || !buf_reserve(&keys->copies, sizeof copy) ||
        !table_put(&keys->places, hash, place)) {
        free(copy);
        return TABLE_NONE;
    }
    buf_put(&keys->copies, &copy, sizeof copy);
    return place;
}

static void keys_free(struct keys *keys) {
    for (size_t i = 0; i < keys_count(keys); i++) {
        free(keys_at(keys, i));
    }
    buf_free(&keys->copies);
    table_free(&keys->places);
}

static void add_member_keys(struct episodes_csv *csv, struct keys *keys, const cJSON *object) {
    if (!cJSON_IsObject(object)) {
        return;
    }
    for (const cJSON *member = object->child; member; member = member->next) {
        csv->no_memory |= keys_add(keys, member->string) == TABLE_NONE;
    }
}

static bool spool_failed(struct error *error) {
    return error_set(error, ERROR_BAD_FILE,
                     "cannot keep the rows in a temporary file: %s (--format jsonl needs none)",
                     strerror(errno));
}

struct episodes_csv *episodes_csv_open(const cJSON *runs, struct error *error) {
    struct episodes_csv *csv = calloc(1, sizeof *csv);
    if (!csv) {
        error_no_memory(error);
        return NULL;
    }
    csv->spool = tmpfile();
    if (!csv->spool) {
        spool_failed(error);
        free(csv);
        return NULL;
    }
    csv->newest_run = runs->child;
    for (const cJSON *run = runs->child; run; run = run->next) {
        csv->no_memory |= keys_add(&csv->run_ids, json_get_string(run, "id")) == TABLE_NONE;
        buf_put(&csv->runs, &run, sizeof(cJSON *));
        add_member_keys(csv, &csv->tags, json_get(run, "tags"));
    }
    csv->no_memory |= csv->runs.failed;
    return csv;
}

/* NULL for a run that opened after the list was made. A daemon without groups names no run. */
static const cJSON *run_of(const struct episodes_csv *csv, const cJSON *episode) {
    const char *id = json_get_string(episode, "run");
    if (!id) {
        return csv->newest_run;
    }
    uint64_t hash = 0;
    uint32_t place = keys_find(&csv->run_ids, id, &hash);
    return place == TABLE_NONE ? NULL : ((const cJSON **)csv->runs.data)[place];
}

static void add_fixed_fields(struct buf *row, const cJSON *run, const cJSON *episode) {
    csv_value(row, json_get(run, "id"));
    csv_value(row, json_get(run, "name"));
    if (json_get(run, "host")) {
        csv_value(row, json_get(run, "host"));
    }
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        const cJSON *object = columns[i].within ? json_get(episode, columns[i].within) : episode;
        csv_value(row, json_get(object, columns[i].key));
    }
    for (size_t i = 0; i < COUNT_OF(fit_columns); i++) {
        double largest = NAN; /* fmax skips it, and a fit without the member */
        const cJSON *fit = NULL;
        cJSON_ArrayForEach(fit, json_get(episode, "fits")) {
            largest = fmax(largest, json_get_number(fit, fit_columns[i]));
        }
        csv_number(row, largest);
    }
}

static void add_members(struct buf *row, const struct keys *keys, const cJSON *object) {
    for (size_t i = 0; i < keys_count(keys); i++) {
        csv_value(row, json_get(object, keys_at(keys, i)));
    }
}

void episodes_csv_add(void *context, const cJSON *episode) {
    struct episodes_csv *csv = context;
    const cJSON *run = csv->no_memory ? NULL : run_of(csv, episode);
    if (!run) {
        return;
    }
    const cJSON *outcome = json_get(episode, "outcome");
    add_member_keys(csv, &csv->outcomes, outcome);
    struct buf row = {0};
    add_fixed_fields(&row, run, episode);
    add_members(&row, &csv->tags, json_get(run, "tags"));
    add_members(&row, &csv->outcomes, outcome);
    struct spooled_row head = {row.size, keys_count(&csv->outcomes)};
    fwrite(&head, sizeof head, 1, csv->spool);
    fwrite(buf_text(&row), 1, row.failed ? 0 : row.size, csv->spool);
    csv->no_memory |= row.failed;
    buf_free(&row);
}

static void add_title(struct buf *row, const char *within, const char *key) {
    struct buf title = {0};
    if (within) {
        buf_printf(&title, "%s_", within);
    }
    buf_puts(&title, key ? key : "");
    csv_text(row, buf_text(&title));
    buf_free(&title);
}

static void print_titles(const struct episodes_csv *csv) {
    struct buf row = {0};
    csv_text(&row, "run");
    csv_text(&row, "name");
    if (json_get(csv->newest_run, "host")) { /* in a fleet, where every run has one */
        csv_text(&row, "host");
    }
    for (size_t i = 0; i < COUNT_OF(columns); i++) {
        add_title(&row, columns[i].within, columns[i].key);
    }
    for (size_t i = 0; i < COUNT_OF(fit_columns); i++) {
        csv_text(&row, fit_columns[i]);
    }
    for (size_t i = 0; i < keys_count(&csv->tags); i++) {
        add_title(&row, "tag", keys_at(&csv->tags, i));
    }
    for (size_t i = 0; i < keys_count(&csv->outcomes); i++) {
        add_title(&row, "outcome", keys_at(&csv->outcomes, i));
    }
    csv_print(&row);
}

bool episodes_csv_print(struct episodes_csv *csv, struct error *error) {
    if (csv->no_memory) {
        return error_no_memory(error);
    }
    if (fseek(csv->spool, 0, SEEK_SET) != 0 || ferror(csv->spool)) {
        return spool_failed(error);
    }
    print_titles(csv);
    struct spooled_row head;
    while (fread(&head, sizeof head, 1, csv->spool) == 1) {
        struct buf row = {0};
        void *text = buf_extend(&row, head.size);
        if (!text) {
            return error_no_memory(error);
        }
        if (fread(text, head.size, 1, csv->spool) != 1) {
            buf_free(&row);
            return spool_failed(error);
        }
        for (size_t i = head.outcomes; i < keys_count(&csv->outcomes); i++) {
            csv_text(&row, NULL);
        }
        csv_print(&row);
    }
    if (ferror(csv->spool)) {
        return spool_failed(error);
    }
    return true;
}

void episodes_csv_free(struct episodes_csv *csv) {
    fclose(csv->spool);
    keys_free(&csv->run_ids);
    keys_free(&csv->tags);
    keys_free(&csv->outcomes);
    buf_free(&csv->runs);
    free(csv);
}
