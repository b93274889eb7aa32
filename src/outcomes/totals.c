#include "outcomes/totals.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* Stored data depends on it. */
#define STEPS_PER_DOUBLING 4
#define CELL_COUNT (SPLIT_COUNT * TIME_BINS * 2)

/* 0 at 1, and STEPS_PER_DOUBLING more at each doubling. It is linear in between, and so exact. */
static double log_steps(double x) {
    int exponent;
    double fraction = frexp(x, &exponent);
    return (exponent - 2 + 2 * fraction) * STEPS_PER_DOUBLING;
}

int period_of(uint64_t episode) {
    return (int)log_steps((double)episode + 1);
}

void moments_merge(struct moments *into, struct moments other) {
    if (other.count == 0) {
        return;
    }
    double share = other.count / (into->count + other.count);
    double step = other.mean - into->mean;
    into->squares += other.squares + into->count * share * step * step;
    into->mean += share * step;
    into->count += other.count;
}

static void cell_merge(struct totals_cell *into, const struct totals_cell *other) {
    moments_merge(&into->values, other->values);
    into->exposure += other->exposure;
    into->exposed_sum += other->exposed_sum;
}

void totals_add(struct totals *totals, const struct clean_spell spells[SPLIT_COUNT], double value) {
    assert(isfinite(value));
    for (int split = 0; split < SPLIT_COUNT; split++) {
        double steps = log_steps(fmax((double)spells[split].frames, 1));
        steps = fmin(steps, TIME_BINS - 1);
        /* A bin includes its end, so that every exposure is above 0. */
        int bin = (int)ceil(steps);
        double exposure = 1 - (bin - steps);
        struct totals_cell episode = {{1, value, 0}, exposure, exposure * value};
        cell_merge(&totals->cells[split][bin][spells[split].flagged], &episode);
    }
}

/* A cell starts with twice its index, plus 1 if any of its values is not 0. */
void totals_encode(const struct totals *totals, struct buf *out) {
    for (uint64_t at = 0; at < CELL_COUNT; at++) {
        const struct totals_cell *cell =
            &totals->cells[at / 2 / TIME_BINS][at / 2 % TIME_BINS][at % 2];
        if (cell->values.count == 0) {
            continue;
        }
        bool has_values = cell->values.mean != 0 || cell->values.squares != 0;
        buf_put_varint(out, at * 2 + has_values);
        buf_put_varint(out, (uint64_t)cell->values.count);
        buf_put_f64(out, cell->exposure);
        if (has_values) {
            buf_put_f64(out, cell->values.mean);
            buf_put_f64(out, cell->values.squares);
            buf_put_f64(out, cell->exposed_sum);
        }
    }
}

struct placed_cell {
    uint64_t split;
    uint64_t bin;
    bool flagged;
    struct totals_cell cell;
};

/* False at the end, and at damage, which sets `in->failed`. */
static bool decode_cell(struct cursor *in, struct placed_cell *out) {
    if (in->left == 0) {
        return false;
    }
    uint64_t head = cursor_varint(in);
    uint64_t at = head / 2;
    *out = (struct placed_cell){
        .split = at / 2 / TIME_BINS, .bin = at / 2 % TIME_BINS, .flagged = at % 2};
    out->cell.values.count = (double)cursor_varint(in);
    out->cell.exposure = cursor_f64(in);
    if (head % 2) {
        out->cell.values.mean = cursor_f64(in);
        out->cell.values.squares = cursor_f64(in);
        out->cell.exposed_sum = cursor_f64(in);
    }
    in->failed |= at >= CELL_COUNT || out->cell.values.count > 0x1p53;
    return !in->failed;
}

bool totals_merge(struct totals *totals, struct cursor encoded, double shift) {
    struct placed_cell next;
    while (decode_cell(&encoded, &next)) {
        next.cell.values.mean += shift;
        next.cell.exposed_sum += next.cell.exposure * shift;
        cell_merge(&totals->cells[next.split][next.bin][next.flagged], &next.cell);
    }
    return !encoded.failed;
}

struct totals_count totals_count(struct cursor encoded) {
    struct totals_count count = {0};
    struct placed_cell next;
    while (decode_cell(&encoded, &next)) {
        if (next.split == SPLIT_FLAGGED) {
            count.episodes += next.cell.values.count;
        }
        if (next.flagged) {
            count.flagged[next.split] += next.cell.values.count;
        }
    }
    return count;
}

int outcome_rank(const char *name) {
    if (strcmp(name, "return") == 0) {
        return 0;
    }
    return strcmp(name, "success") == 0 ? 1 : OUTCOME_OTHER;
}

struct series *series_get(struct series_set *set, const char *name, int period) {
    SERIES_FOREACH(known, set) {
        if (known->period == period && strcmp(known->name, name) == 0) {
            return known;
        }
    }
    bool is_other_outcome = period == NO_PERIOD && outcome_rank(name) == OUTCOME_OTHER;
    if (is_other_outcome && set->names == OUTCOME_SET_NAMES) {
        return NULL;
    }
    char *copy = strdup(name);
    set->list.failed |= !copy;
    struct series *series = buf_extend(&set->list, sizeof *series);
    if (!series) {
        free(copy);
        return NULL;
    }
    *series = (struct series){.name = copy, .period = period};
    set->names += is_other_outcome;
    return series;
}

void series_set_free(struct series_set *set) {
    SERIES_FOREACH(series, set) {
        free(series->name);
    }
    buf_free(&set->list);
    set->names = 0;
}
