/* A metric's worst and mean over worlds, for runs grouped by one or two labels. */
#include "store/runs.h"
#include "store/tally.h"

#include <math.h>
#include <stdlib.h>

const char *const metric_names[METRIC_COUNT] = {"lean_ratio", "wall_penetration_m", "penetration_m",
                                                "invalid_share"};

enum {
    ROW,
    COL,
    AXES
};

struct label {
    char *text;    /* NULL for the column of a table that has none */
    double number; /* NaN unless the text is one */
};

/* One run's, until those with equal labels are merged. */
struct cell {
    struct label labels[AXES];
    int64_t first_run;
    uint64_t runs;
    uint64_t worlds;
    double worst;
    double sum;
    double limit;
    bool past_limit;
};

static double label_number(const char *text) {
    char *end;
    double number = strtod(text, &end);
    bool is_decimal = text[strspn(text, "+-.0123456789eE")] == '\0';
    return is_decimal && end != text && *end == '\0' ? number : NAN;
}

static bool read_label(struct db *db, int64_t run, const char *key, struct label *out) {
    struct rows row = db_query(db,
                               "SELECT CASE ?2 WHEN 'name' THEN name WHEN 'engine' THEN engine ELSE"
                               " (SELECT value FROM tags t WHERE t.run = ?1 AND t.key = ?2) END"
                               " FROM runs WHERE key = ?1",
                               DB_INT(run), DB_TEXT(key));
    const char *text = rows_next(row) ? rows_text(row, 0) : NULL;
    if (!text) {
        return false;
    }
    *out = (struct label){strdup(text), label_number(text)};
    return out->text || db_no_memory(db);
}

static int label_order(const void *left, const void *right) {
    const struct label *a = left;
    const struct label *b = right;
    if (!a->text || !b->text) {
        return 0;
    }
    if (isnan(a->number) != isnan(b->number)) {
        return isnan(a->number) ? 1 : -1;
    }
    int by_number = (a->number > b->number) - (a->number < b->number);
    return by_number ? by_number : strcmp(a->text, b->text);
}

static int place_order(const struct cell *a, const struct cell *b) {
    int by_row = label_order(&a->labels[ROW], &b->labels[ROW]);
    return by_row ? by_row : label_order(&a->labels[COL], &b->labels[COL]);
}

/* Runs keep their order within a cell, so that its sum is the same each time. */
static int cell_order(const void *left, const void *right) {
    const struct cell *a = left;
    const struct cell *b = right;
    int by_place = place_order(a, b);
    return by_place ? by_place : (a->first_run > b->first_run) - (a->first_run < b->first_run);
}

/* NaN if the world has none. A closed run's worlds are among its ended episodes already. */
static double world_value(const struct tally *tally, const struct run *run, enum metric metric) {
    if (tally->ever_status == STATUS_UNKNOWN) {
        return NAN;
    }
    bool going = run->state != RUN_CLOSED && tally->status != STATUS_UNKNOWN;
    switch (metric) {
    case METRIC_LEAN_RATIO:
        return tally->peak_lean_ratio;
    case METRIC_WALL_PENETRATION:
        return tally->peak_wall_penetration_m;
    case METRIC_PENETRATION:
        return tally->peak_penetration_m;
    default:
        return (double)(tally->failed_episodes + (going && tally->status == STATUS_INVALID)) /
               (double)(tally->ended_episodes + going);
    }
}

/* For the metrics whose limit is the same in all of a run's worlds. */
static double run_limit(struct db *db, const struct run *run, enum metric metric) {
    if (metric != METRIC_LEAN_RATIO && metric != METRIC_WALL_PENETRATION) {
        return 0;
    }
    struct policy *policy = run_load_policy(db, run->key);
    double limit = INFINITY;
    for (uint32_t i = 0; policy && i < policy->fit_count; i++) {
        const struct fit *fit = &policy->fits[i];
        limit = fmin(limit, metric == METRIC_LEAN_RATIO ? fit->warn_ratio : fit->wall_m);
    }
    policy_free(policy);
    return limit;
}

static void add_worlds(struct cell *cell, const struct cell *more) {
    if (cell->worlds == 0 || more->worst > cell->worst) {
        cell->worst = more->worst;
        cell->limit = more->limit;
    }
    cell->worlds += more->worlds;
    cell->sum += more->sum;
    cell->past_limit |= more->past_limit;
}

static bool measure(struct db *db, const struct run *run, enum metric metric, struct cell *cell) {
    double shared_limit = run_limit(db, run, metric);
    for (uint32_t first = 0; first < run->worlds; first += TALLY_BLOCK_WORLDS) {
        struct tally_block block;
        tally_block_load(db, run, first, &block);
        for (uint32_t i = 0; i < block.count; i++) {
            const struct tally *tally = &block.tallies[i];
            double value = world_value(tally, run, metric);
            double limit = metric == METRIC_PENETRATION ? tally->peak_limit_m : shared_limit;
            if (!isnan(value)) {
                add_worlds(cell, &(struct cell){.worlds = 1,
                                                .worst = value,
                                                .sum = value,
                                                .limit = limit,
                                                .past_limit = value > limit});
            }
        }
    }
    return cell->worlds > 0;
}

static void free_labels(struct cell *cell) {
    free(cell->labels[ROW].text);
    free(cell->labels[COL].text);
}

static void gather(struct db *db, const struct query *query, struct buf *cells) {
    struct buf scratch = {0};
    struct rows rows = runs_select(db, query, &scratch);
    struct run run;
    while (rows_next(rows) && run_load(db, rows_integer(rows, 0), &run)) {
        struct cell cell = {.first_run = run.key, .runs = 1};
        if (read_label(db, run.key, query->rows, &cell.labels[ROW]) &&
            (!query->cols || read_label(db, run.key, query->cols, &cell.labels[COL])) &&
            measure(db, &run, (enum metric)query->metric, &cell) &&
            (buf_reserve(cells, sizeof cell) || db_no_memory(db))) {
            buf_put(cells, &cell, sizeof cell);
        } else {
            free_labels(&cell);
        }
    }
    buf_free(&scratch);
}

/* Returns how many cells are left. */
static size_t merge(struct cell *cells, size_t count) {
    if (count == 0) {
        return 0;
    }
    qsort(cells, count, sizeof *cells, cell_order);
    struct cell *last = cells;
    for (struct cell *cell = cells + 1; cell < cells + count; cell++) {
        if (place_order(last, cell) != 0) {
            *++last = *cell;
            continue;
        }
        last->runs++;
        add_worlds(last, cell);
        free_labels(cell);
    }
    return (size_t)(last - cells) + 1;
}

static void put_labels(struct buf *out, const char *key, const struct cell *cells, size_t count,
                       int axis) {
    struct label *labels = malloc((count + 1) * sizeof *labels);
    if (!labels) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        labels[i] = cells[i].labels[axis];
    }
    qsort(labels, count, sizeof *labels, label_order);
    json_begin_array(out, key);
    for (size_t i = 0; i < count; i++) {
        if (labels[i].text && (i == 0 || label_order(&labels[i - 1], &labels[i]) != 0)) {
            json_put_string(out, NULL, labels[i].text);
        }
    }
    json_end_array(out);
    free(labels);
}

static void put_cell(struct buf *out, const struct cell *cell) {
    json_begin_object(out, NULL);
    json_put_string(out, "row", cell->labels[ROW].text);
    json_put_string(out, "col", cell->labels[COL].text);
    json_put_integer(out, "runs", (int64_t)cell->runs);
    json_put_integer(out, "worlds", (int64_t)cell->worlds);
    json_put_number(out, "worst", cell->worst);
    json_put_number(out, "mean", fmin(cell->sum / (double)cell->worlds, cell->worst));
    json_put_number(out, "limit", cell->limit);
    json_put_bool(out, "past_limit", cell->past_limit);
    json_end_object(out);
}

void ask_compare(struct db *db, const struct query *query, struct buf *out) {
    struct buf gathered = {0};
    gather(db, query, &gathered);
    struct cell *cells = (struct cell *)gathered.data;
    size_t count = merge(cells, gathered.size / sizeof *cells);
    json_put_string(out, "metric", metric_names[query->metric]);
    put_labels(out, "rows", cells, count, ROW);
    put_labels(out, "cols", cells, count, COL);
    json_begin_array(out, "cells");
    for (size_t i = 0; i < count; i++) {
        put_cell(out, &cells[i]);
        free_labels(&cells[i]);
    }
    json_end_array(out);
    buf_free(&gathered);
}
