/* Many worlds at once: a table of the worst, and each kind of failure once. */
#include "cli/output/world_view.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* These keep a report to about one screen. --all lifts the first two. */
#define MAX_ROWS 16
#define MAX_FAILURE_KINDS 4
#define MAX_WORLDS_NAMED 6

struct row {
    const cJSON *world;
    double number;
    enum status status;
    enum status worst_status;
    double peak_m;
    bool reported; /* its kind of failure has been printed */
};

static struct row row_of(const cJSON *world) {
    return (struct row){
        .world = world,
        .number = json_get_number(world, "world"),
        .status = view_status(world, "status"),
        .worst_status = view_status(world, "worst_status"),
        .peak_m = fmax(0, json_get_number(world, "peak_penetration_m")), /* 0 for NaN */
    };
}

static int descending(double a, double b) {
    return (a < b) - (a > b);
}

static int worst_first(const void *left, const void *right) {
    const struct row *a = left;
    const struct row *b = right;
    if (a->status != b->status) {
        return descending(a->status, b->status);
    }
    if (a->worst_status != b->worst_status) {
        return descending(a->worst_status, b->worst_status);
    }
    if (a->peak_m != b->peak_m) {
        return descending(a->peak_m, b->peak_m);
    }
    return descending(b->number, a->number);
}

void worlds_view_print_counts(const char *noun, const double counts[STATUS_COUNT]) {
    double total = 0;
    for (int status = 0; status < STATUS_COUNT; status++) {
        total += counts[status];
    }
    print_part(STYLE_BOLD, "%.0f %s%s", total, noun, view_plural(total));
    const char *separator = ": ";
    for (int status = STATUS_COUNT - 1; status >= 0; status--) {
        if (counts[status] > 0) {
            print_part(STYLE_PLAIN, "%s%.0f ", separator, counts[status]);
            print_part(print_health_style(status_names[status]), "%s", status_names[status]);
            separator = ", ";
        }
    }
    print_newline();
}

static void warned_cell(struct text_table *table, const cJSON *world) {
    double share = json_get_number(world, "warned_checks") / json_get_number(world, "frames");
    if (isnan(share)) {
        view_text_cell(table, NULL);
    } else {
        text_table_cell(table, STYLE_PLAIN, "%.3g%%", 100 * share);
    }
}

static void print_table(const struct row *rows, size_t count) {
    static const struct view_column columns[] = {
        {"WORLD", "world", .scale = 1},
        {"STATUS", "status", .cell = view_health_cell},
        {"WORST", "worst_status", .cell = view_health_cell},
        {"WARNED", .cell = warned_cell},
        {"TIME (s)", "t_s", .scale = 1, .decimals = 4},
        {"PEAK (mm)", "peak_penetration_m", .scale = 1e3, .decimals = 3},
        {"PEAK PAIR", "peak", .cell = view_pair_cell},
        {"SEEN", "seen_flags", .cell = view_flags_cell},
        {0},
    };
    struct text_table table = {.indent = 2};
    view_add_columns(&table, columns);
    for (size_t i = 0; i < count; i++) {
        view_add_row(&table, columns, rows[i].world);
    }
    text_table_print(&table);
}

static bool same_failure(const cJSON *a, const cJSON *b) {
    static const char *const keys[] = {"flag", "rule", "a", "b", "fit"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!view_is(a, keys[i], view_text(b, keys[i]))) {
            return false;
        }
    }
    return true;
}

/* Prints the first row's failure for all the rows that share it. */
static void print_failure_kind(struct row *rows, size_t count) {
    const cJSON *failure = json_get(rows[0].world, "failure");
    assert(failure && !rows[0].reported);
    struct buf others = {0};
    size_t other_count = 0;
    for (size_t i = 1; i < count; i++) {
        if (!rows[i].reported && same_failure(failure, json_get(rows[i].world, "failure"))) {
            rows[i].reported = true;
            if (++other_count <= MAX_WORLDS_NAMED) {
                view_put_item(&others, ", ", "%.0f", rows[i].number);
            }
        }
    }
    if (other_count > MAX_WORLDS_NAMED) {
        buf_printf(&others, " and %zu more", other_count - MAX_WORLDS_NAMED);
    }
    print_newline();
    print_line(STYLE_BAD, "World %.0f failed with %s (%s) at %.6g s:", rows[0].number,
               view_text(failure, "flag"), view_text(failure, "rule"),
               json_get_number(failure, "t_s"));
    world_view_print_remedy(rows[0].world);
    if (other_count) {
        print_wrapped("  ", "World%s %s failed in the same way.", view_plural((double)other_count),
                      buf_text(&others));
    }
    buf_free(&others);
}

static void print_failures(struct row *rows, size_t count, bool all) {
    size_t kinds = 0;
    size_t left_out = 0;
    for (size_t i = 0; i < count; i++) {
        if (rows[i].reported || !json_get(rows[i].world, "failure")) {
            continue;
        }
        if (all || kinds < MAX_FAILURE_KINDS) {
            kinds++;
            print_failure_kind(rows + i, count - i);
        } else {
            left_out++;
        }
    }
    if (left_out) {
        print_newline();
        print_line(STYLE_DIM, "%zu more failed in other ways; --all prints them.", left_out);
    }
}

/* Worlds mostly share a problem that fails none of them, so one stands for all. */
static void print_first_doubt(const struct row *rows, size_t count) {
    const struct row *first = NULL;
    size_t total = 0;
    for (size_t i = 0; i < count; i++) {
        if (json_get(rows[i].world, "problem") && !json_get(rows[i].world, "failure")) {
            first = first ? first : &rows[i];
            total++;
        }
    }
    if (!first) {
        return;
    }
    print_newline();
    print_line(STYLE_WARN, "World %.0f did not fail, but its physics is in doubt:", first->number);
    world_view_print_remedy(first->world);
    if (total > 1) {
        print_line(STYLE_DIM, "  So is that of %zu more; SEEN has their flags.", total - 1);
    }
}

static const cJSON *most_leaning(const cJSON *worlds) {
    const cJSON *found = worlds->child;
    double most = -1;
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, worlds) {
        const cJSON *fit = NULL;
        cJSON_ArrayForEach(fit, json_get(world, "fits")) {
            if (json_get_number(fit, "peak_lean_ratio") > most) {
                most = json_get_number(fit, "peak_lean_ratio");
                found = world;
            }
        }
    }
    return found;
}

void worlds_view_print(const cJSON *worlds, const double counts[STATUS_COUNT], bool all) {
    size_t count = (size_t)cJSON_GetArraySize(worlds);
    if (count <= 1) {
        world_view_print(cJSON_GetArrayItem(worlds, 0));
        return;
    }
    struct row *rows = calloc(count, sizeof *rows);
    if (!rows) {
        print_note("out of memory for a table of %zu worlds", count);
        return;
    }
    double own_counts[STATUS_COUNT] = {0};
    const cJSON *world = worlds->child;
    for (size_t i = 0; i < count; i++, world = world->next) {
        rows[i] = row_of(world);
        assert(rows[i].worst_status < STATUS_COUNT);
        own_counts[rows[i].worst_status]++;
    }
    worlds_view_print_counts("world", counts ? counts : own_counts);
    if (all || count <= MAX_ROWS) {
        print_table(rows, count);
    } else {
        qsort(rows, count, sizeof *rows, worst_first);
        print_table(rows, MAX_ROWS);
        print_line(STYLE_DIM, "  These are the worst %d; --all lists every world.", MAX_ROWS);
    }
    if (counts && own_counts[STATUS_UNKNOWN] > counts[STATUS_UNKNOWN]) {
        print_wrapped("  ", "A world that was just reset counts as its last episode, but its row "
                            "reads UNKNOWN if that episode is not at hand, as in a sampled run.");
    }
    world_view_print_fits(most_leaning(worlds));
    print_failures(rows, count, all);
    print_first_doubt(rows, count);
    free(rows);
}
