/* A metric's worst and mean over worlds, for runs grouped by one or two labels. */
#include "api/views/views.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

const char *const metric_names[METRIC_COUNT] = {"lean_ratio", "wall_penetration_m", "penetration_m",
                                                "invalid_share"};

#define TAG_PREFIX "tag:"

enum {
    ROW,
    COL,
    AXES
};

struct label {
    char *text;    /* NULL for the column of a table that has none */
    double number; /* NaN unless the text is one */
};

/* At first there is a cell for each run. Then those with equal labels are merged. */
struct cell {
    struct label labels[AXES];
    int64_t first_run;
    uint64_t runs;
    uint64_t worlds;
    uint64_t failed_worlds; /* with the metric or without, since a failure may come before it */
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

static bool is_own_label(const char *key) {
    return strcmp(key, "name") == 0 || strcmp(key, "engine") == 0;
}

/* A run's own name and engine hide tags with those keys, which "tag:" before the key picks. */
static const char *label_text(struct view *view, const char *key) {
    if (is_own_label(key)) {
        struct opening_row opening = {0};
        view->ops->opening(view->snapshot, &view->run, &opening);
        return strcmp(key, "name") == 0 ? opening.name : opening.engine;
    }
    size_t prefix = strlen(TAG_PREFIX);
    if (strncmp(key, TAG_PREFIX, prefix) == 0 && is_own_label(key + prefix)) {
        key += prefix;
    }
    return view->ops->tag(view->snapshot, &view->run, key);
}

/* False if the run lacks one of the query's labels. */
static bool read_labels(struct view *view, struct cell *cell) {
    const char *keys[AXES] = {view->query->rows, view->query->cols};
    for (int axis = ROW; axis < AXES && keys[axis]; axis++) {
        const char *text = label_text(view, keys[axis]);
        if (!text) {
            return false;
        }
        cell->labels[axis] = (struct label){strdup(text), label_number(text)};
        view->out->failed |= !cell->labels[axis].text;
    }
    return !view->out->failed;
}

/* Numbers come first, by value, and then the rest, by their bytes. */
static int label_order(const void *left, const void *right) {
    const struct label *a = left;
    const struct label *b = right;
    if (!a->text || !b->text) {
        return 0;
    }
    if (isnan(a->number) != isnan(b->number)) {
        return compare_numbers(isnan(a->number) != 0, isnan(b->number) != 0);
    }
    int by_number = compare_numbers(a->number, b->number);
    if (by_number) {
        return by_number;
    }
    return strcmp(a->text, b->text);
}

static int place_order(const struct cell *a, const struct cell *b) {
    int by_row = label_order(&a->labels[ROW], &b->labels[ROW]);
    if (by_row) {
        return by_row;
    }
    return label_order(&a->labels[COL], &b->labels[COL]);
}

/* Runs keep their order within a cell, so that its sum is the same each time. */
static int cell_order(const void *left, const void *right) {
    const struct cell *a = left;
    const struct cell *b = right;
    int by_place = place_order(a, b);
    if (by_place) {
        return by_place;
    }
    return compare_numbers(a->first_run, b->first_run);
}

/* NaN if the world has none. A closed run's worlds are among its ended episodes already. */
static double world_value(const struct tally *tally, const struct run_row *run,
                          enum metric metric) {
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
        assert(metric == METRIC_INVALID_SHARE);
        return (double)(tally->failed_episodes + (going && tally->status == STATUS_INVALID)) /
               (double)(tally->ended_episodes + going);
    }
}

/* For the metrics whose limit is the same in all of a run's worlds. */
static double run_limit(struct view *view, enum metric metric) {
    if (metric != METRIC_LEAN_RATIO && metric != METRIC_WALL_PENETRATION) {
        return 0;
    }
    if (!view_load_names(view)) {
        return 0;
    }
    double limit = INFINITY;
    for (uint32_t i = 0; i < view->policy->fit_count; i++) {
        const struct fit *fit = &view->policy->fits[i];
        limit = smaller(metric == METRIC_LEAN_RATIO ? fit->warn_ratio : fit->wall_m, limit);
    }
    return limit;
}

static void add_worlds(struct cell *cell, const struct cell *more) {
    if (cell->worlds == 0 || (more->worlds > 0 && more->worst > cell->worst)) {
        cell->worst = more->worst;
        cell->limit = more->limit;
    }
    cell->runs += more->runs;
    cell->worlds += more->worlds;
    cell->failed_worlds += more->failed_worlds;
    cell->sum += more->sum;
    cell->past_limit |= more->past_limit;
}

static void add_run_worlds(struct view *view, struct cell *cell) {
    const struct run_row *run = &view->run;
    enum metric metric = (enum metric)view->query->metric;
    double shared_limit = run_limit(view, metric);
    struct tally_block block;
    for (uint32_t first = 0; first < run->worlds && !view->snapshot->error->code;
         first += block.count) {
        view->ops->tallies(view->snapshot, run, first, &block);
        for (uint32_t i = 0; i < block.count; i++) {
            const struct tally *tally = &block.tallies[i];
            double value = world_value(tally, run, metric);
            double limit = metric == METRIC_PENETRATION ? tally->peak_limit_m : shared_limit;
            cell->failed_worlds += tally->ever_status == STATUS_INVALID;
            if (!isnan(value)) {
                add_worlds(cell, &(struct cell){.worlds = 1,
                                                .worst = value,
                                                .sum = value,
                                                .limit = limit,
                                                .past_limit = value > limit});
            }
        }
    }
}

static void free_labels(struct cell *cell) {
    free(cell->labels[ROW].text);
    free(cell->labels[COL].text);
}

struct gathering {
    struct view *view;
    struct buf cells;
    const char *hidden_tag; /* the key of a run's tag that its own name or engine hid, or NULL */
};

static void look_for_hidden_tag(struct gathering *gathering, const char *key) {
    struct view *view = gathering->view;
    if (key && is_own_label(key) && view->ops->tag(view->snapshot, &view->run, key)) {
        gathering->hidden_tag = key;
    }
}

static void put_warning(struct buf *out, const char *hidden_tag, uint64_t unshown_failures) {
    struct buf text = {0};
    if (hidden_tag) {
        buf_printf(&text,
                   "This goes by each run's own %s, and blends runs whatever their tag \"%s\". "
                   "To go by that tag, ask for " TAG_PREFIX "%s. ",
                   hidden_tag, hidden_tag, hidden_tag);
    }
    if (unshown_failures) {
        buf_printf(&text,
                   "Cells with no value of this metric are left out, and %" PRIu64
                   " of their worlds failed. ",
                   unshown_failures);
    }
    put_warning_text(out, &text);
}

static void gather(void *context, const struct run_row *run) {
    struct gathering *gathering = context;
    struct cell cell = {.first_run = run->key};
    gathering->view->run = *run;
    look_for_hidden_tag(gathering, gathering->view->query->rows);
    look_for_hidden_tag(gathering, gathering->view->query->cols);
    if (read_labels(gathering->view, &cell)) {
        add_run_worlds(gathering->view, &cell);
    }
    cell.runs = cell.worlds > 0;
    if (cell.worlds + cell.failed_worlds > 0 && buf_reserve(&gathering->cells, sizeof cell)) {
        buf_put(&gathering->cells, &cell, sizeof cell);
    } else {
        free_labels(&cell);
    }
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
        add_worlds(last, cell);
        free_labels(cell);
    }
    return (size_t)(last - cells) + 1;
}

/* Drops the cells that have only failures, and no value. Returns how many are left. */
static size_t drop_empty(struct cell *cells, size_t count, uint64_t *failures) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        if (cells[i].worlds > 0) {
            cells[kept++] = cells[i];
        } else {
            *failures += cells[i].failed_worlds;
            free_labels(&cells[i]);
        }
    }
    return kept;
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
    /* Rounding must not put the mean past the worst. */
    json_put_number(out, "mean", smaller(cell->sum / (double)cell->worlds, cell->worst));
    json_put_number(out, "limit", cell->limit);
    json_put_bool(out, "past_limit", cell->past_limit);
    json_put_integer(out, "failed_worlds", (int64_t)cell->failed_worlds);
    json_end_object(out);
}

void view_compare(struct view *view) {
    struct buf *out = view->out;
    struct gathering gathering = {.view = view};
    struct run_filter filter = view_run_filter(view);
    struct scan all = {.cursor = STORE_ANY, .rows_left = INT64_MAX, .context = &gathering};
    view->ops->runs(view->snapshot, &filter, &all, gather);
    out->failed |= gathering.cells.failed;
    struct cell *cells = (struct cell *)gathering.cells.data;
    size_t count = merge(cells, gathering.cells.size / sizeof *cells);
    uint64_t unshown_failures = 0;
    count = drop_empty(cells, count, &unshown_failures);
    json_put_string(out, "metric", metric_names[view->query->metric]);
    put_labels(out, "rows", cells, count, ROW);
    put_labels(out, "cols", cells, count, COL);
    json_begin_array(out, "cells");
    for (size_t i = 0; i < count; i++) {
        put_cell(out, &cells[i]);
        free_labels(&cells[i]);
    }
    json_end_array(out);
    put_warning(out, gathering.hidden_tag, unshown_failures);
    buf_free(&gathering.cells);
}
