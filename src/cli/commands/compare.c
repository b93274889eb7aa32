#include "cli/commands/compare.h"

#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/world_view.h"

#include <math.h>
#include <stdlib.h>

/* So that 1.05 against 1.04 is within a tolerance of 0.01, however the subtraction rounds. */
#define ROUNDING 1e-12

static bool has_label(const cJSON *cell, const char *key, const char *label) {
    return cell && strcmp(view_text(cell, key), label) == 0;
}

cJSON *compare_first_row(const struct comparison *comparison) {
    return cJSON_GetArrayItem(json_get(comparison->answer, "cells"), 0);
}

cJSON *compare_next_row(const cJSON *row) {
    cJSON *cell = row->next;
    while (has_label(cell, "row", view_text(row, "row"))) {
        cell = cell->next;
    }
    return cell;
}

const cJSON *compare_cell_in_row(const cJSON *row, const char *col) {
    for (const cJSON *cell = row; has_label(cell, "row", view_text(row, "row"));
         cell = cell->next) {
        if (!col || has_label(cell, "col", col)) {
            return cell;
        }
    }
    return NULL;
}

/* A baseline on a tag that is not in the table yet makes that tag the columns. */
static bool place_baseline(struct comparison *comparison, const char *key, struct error *error) {
    if (strcmp(key, comparison->row_key) == 0) {
        return true;
    }
    comparison->col_key = comparison->col_key ? comparison->col_key : key;
    return strcmp(key, comparison->col_key) == 0 ||
           error_set(error, ERROR_BAD_USAGE, "the tag of --baseline must be %s or %s, not %s",
                     comparison->row_key, comparison->col_key, key);
}

static bool mark_cell(struct comparison *comparison, cJSON *cell, const cJSON *base) {
    double before = json_get_number(base, "worst");
    double rise = json_get_number(cell, "worst") - before;
    bool regressed = rise > comparison->tolerance + ROUNDING * fabs(before);
    comparison->regressions += regressed;
    return cJSON_AddNumberToObject(cell, "baseline", before) &&
           cJSON_AddBoolToObject(cell, "regressed", regressed);
}

/* A gate must not pass because there was nothing to hold to it. */
static bool mark_regressions(struct comparison *comparison, const char *key, struct error *error) {
    const char *value = comparison->baseline + strlen(key) + 1;
    bool by_row = strcmp(key, comparison->row_key) == 0;
    int baselines = 0;
    int compared = 0;
    int unmatched = 0;
    const cJSON *base_row = compare_first_row(comparison);
    while (by_row && base_row && !has_label(base_row, "row", value)) {
        base_row = compare_next_row(base_row);
    }
    for (cJSON *cell = compare_first_row(comparison); cell; cell = cell->next) {
        if (!by_row && !has_label(base_row, "row", view_text(cell, "row"))) {
            base_row = cell;
        }
        const cJSON *base =
            compare_cell_in_row(base_row, by_row ? json_get_string(cell, "col") : value);
        baselines += base == cell;
        compared += base && base != cell;
        unmatched += !base;
        if (!mark_cell(comparison, cell, base)) {
            return error_no_memory(error);
        }
    }
    if (!baselines) {
        return error_set(error, ERROR_NO_BASELINE, "no run with %s has %s", comparison->baseline,
                         comparison->metric);
    }
    if (!compared) {
        return error_set(error, ERROR_NO_BASELINE,
                         "there is nothing to compare with the baseline %s", comparison->baseline);
    }
    if (unmatched) {
        print_note("no baseline for %d cell%s", unmatched, view_plural(unmatched));
    }
    return true;
}

static bool fetch(struct http *http, const struct args *args, struct comparison *comparison,
                  struct error *error) {
    http_path(http, "/v1/compare");
    http_parameter(http, "metric", comparison->metric);
    http_parameter(http, "rows", comparison->row_key);
    http_parameter(http, "cols", comparison->col_key);
    http_filter_parameters(http, args);
    comparison->answer = http_get(http, error);
    return comparison->answer != NULL;
}

static int report(const struct comparison *comparison, const struct args *args) {
    bool empty = !compare_first_row(comparison);
    if (args_has(args, "json") || args_is(args, "format", "json")) {
        print_json_tree(comparison->answer);
    } else if (args_is(args, "format", "csv")) {
        compare_print_csv(comparison);
    } else if (!empty) {
        (args_is(args, "format", "markdown") ? compare_print_markdown
                                             : compare_print_table)(comparison);
    }
    if (empty) {
        print_note("no run has %s together with the tag %s%s%s", comparison->metric,
                   comparison->row_key, comparison->col_key ? " and the tag " : "",
                   comparison->col_key ? comparison->col_key : "");
    }
    if (comparison->regressions) {
        print_note("%d cell%s regressed against %s", comparison->regressions,
                   view_plural(comparison->regressions), comparison->baseline);
    }
    return comparison->regressions ? EXIT_UNHEALTHY : EXIT_DONE;
}

static int compare(struct http *http, const struct args *args) {
    struct comparison comparison = {
        .metric = args_text(args, "metric"),
        .row_key = args_text(args, "rows"),
        .col_key = args_text(args, "cols"),
        .baseline = args_text(args, "baseline"),
        .tolerance = args_number(args, "tolerance"),
    };
    struct error error;
    char *key = NULL;
    bool ok = false;
    if (comparison.baseline) {
        key = strndup(comparison.baseline, strcspn(comparison.baseline, "="));
        ok = key ? place_baseline(&comparison, key, &error) &&
                       fetch(http, args, &comparison, &error) &&
                       mark_regressions(&comparison, key, &error)
                 : error_no_memory(&error);
    } else if (args_has(args, "tolerance")) {
        error_set(&error, ERROR_BAD_USAGE, "--tolerance needs --baseline TAG=VALUE");
    } else {
        ok = fetch(http, args, &comparison, &error);
    }
    int status = ok ? report(&comparison, args) : print_error(&error);
    cJSON_Delete(comparison.answer);
    free(key);
    return status;
}

static int run_compare(const struct args *args) {
    return http_command(args, compare);
}

static const struct option compare_options[] = {
    {.name = "metric",
     .kind = OPTION_CHOICE,
     .value = "lean_ratio|wall_penetration_m|penetration_m|invalid_share",
     .help = "a world's peak value, or its share of failed episodes",
     .required = true},
    {.name = "rows",
     .kind = OPTION_TEXT,
     .value = "TAG",
     .help = "a tag's key, or name or engine",
     .required = true},
    {.name = "cols", .kind = OPTION_TEXT, .value = "TAG", .help = "the same, for columns"},
    {.name = "baseline",
     .kind = OPTION_PAIR,
     .value = "TAG=VALUE",
     .help = "exit 1 if a cell's worst is above that of this row or column"},
    {.name = "tolerance",
     .kind = OPTION_NUMBER,
     .value = "X",
     .help = "by more than X, in the metric's own unit: metres, or a ratio",
     .fallback = "0"},
    {.name = "format",
     .kind = OPTION_CHOICE,
     .value = "table|markdown|csv|json",
     .help = "the form of the output",
     .fallback = "table"},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .summary = "compare a metric across runs, by their tags",
    .description = "Groups runs by one or two tags, and prints each group's worst world and its "
                   "mean over worlds. Cells past their policy's limit are marked.",
    .example = "simhealth compare --metric lean_ratio --rows direction_deg --cols stiffness\n"
               "simhealth compare --metric lean_ratio --rows direction_deg --cols engine \\\n"
               "    --baseline 'engine=mujoco 3.15.0' --tolerance 0.005",
    .options = {compare_options, http_filter_options, endpoint_options},
    .run = run_compare,
};
