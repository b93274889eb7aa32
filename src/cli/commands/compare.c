#include "cli/commands/commands.h"
#include "cli/commands/run_filter.h"
#include "cli/net/endpoint.h"
#include "cli/output/compare_view.h"
#include "cli/output/view.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

/* So that 1.05 against 1.04 is within a tolerance of 0.01, however the subtraction rounds. */
#define ROUNDING 1e-12

/* The baseline's tag must be the rows or the columns. Without --cols, it becomes the columns. */
static bool place_baseline(struct comparison *comparison, const char *key, struct error *error) {
    if (strcmp(key, comparison->row_key) == 0) {
        return true;
    }
    if (!comparison->col_key) {
        comparison->col_key = key;
    }
    if (strcmp(key, comparison->col_key) != 0) {
        return error_set(error, ERROR_BAD_USAGE, "the tag of --baseline must be %s or %s, not %s",
                         comparison->row_key, comparison->col_key, key);
    }
    return true;
}

static bool mark_cell(struct comparison *comparison, cJSON *cell, const cJSON *base) {
    double before = json_get_number(base, "worst");
    double rise = json_get_number(cell, "worst") - before;
    bool regressed = rise > comparison->tolerance + ROUNDING * fabs(before);
    /* A world that blows up or is frozen early may have the better figure. */
    comparison->passed_with_failures += !regressed && json_get_number(cell, "failed_worlds") > 0 &&
                                        json_get_number(base, "failed_worlds") == 0;
    comparison->regressions += regressed;
    if (!cJSON_AddNumberToObject(cell, "baseline", before)) {
        return false;
    }
    return cJSON_AddBoolToObject(cell, "regressed", regressed) != NULL;
}

/* The first cell of the row with this label, at or after `cell`; NULL if there is none. */
static const cJSON *find_row(const cJSON *cell, const char *label) {
    while (cell && !view_is(cell, "row", label)) {
        cell = cell->next;
    }
    return cell;
}

/* Fails if the baseline is missing or alone, so that a CI gate cannot pass on no data. */
static bool mark_regressions(struct comparison *comparison, const char *key, struct error *error) {
    assert(comparison->baseline[strlen(key)] == '=');
    const char *value = comparison->baseline + strlen(key) + 1;
    bool by_row = strcmp(key, comparison->row_key) == 0;
    int baselines = 0;
    int compared = 0;
    int unmatched = 0;
    const cJSON *row = compare_first_row(comparison);
    const cJSON *base_row = find_row(row, value);
    for (cJSON *cell = compare_first_row(comparison); cell; cell = cell->next) {
        const cJSON *base = NULL;
        if (by_row) {
            base = compare_cell_in_row(base_row, json_get_string(cell, "col"));
        } else {
            row = find_row(row, view_text(cell, "row"));
            base = compare_cell_in_row(row, value);
        }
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
    list_filter_path(http, args, "compare");
    http_parameter(http, "metric", comparison->metric);
    http_parameter(http, "rows", comparison->row_key);
    http_parameter(http, "cols", comparison->col_key);
    comparison->answer = http_get(http, error);
    return comparison->answer != NULL;
}

static bool fetch_with_baseline(struct http *http, const struct args *args,
                                struct comparison *comparison, const char *key,
                                struct error *error) {
    if (!key) {
        return error_no_memory(error);
    }
    if (!place_baseline(comparison, key, error) || !fetch(http, args, comparison, error)) {
        return false;
    }
    return mark_regressions(comparison, key, error);
}

static int report(const struct comparison *comparison, const struct args *args) {
    bool empty = !compare_first_row(comparison);
    if (args_has(args, "json") || args_is(args, "format", "json")) {
        print_json_tree(comparison->answer);
    } else if (args_is(args, "format", "csv")) {
        compare_print_csv(comparison);
    } else if (!empty && args_is(args, "format", "markdown")) {
        compare_print_markdown(comparison);
    } else if (!empty) {
        compare_print_table(comparison);
    }
    if (empty && comparison->col_key) {
        print_note("no run has %s together with the tag %s and the tag %s", comparison->metric,
                   comparison->row_key, comparison->col_key);
    } else if (empty) {
        print_note("no run has %s together with the tag %s", comparison->metric,
                   comparison->row_key);
    }
    http_note_warning(comparison->answer);
    if (comparison->passed_with_failures && strcmp(comparison->metric, "invalid_share") != 0) {
        print_note("%d cell%s passed despite failed worlds, which %s lacks; "
                   "--metric invalid_share gates on failures",
                   comparison->passed_with_failures, view_plural(comparison->passed_with_failures),
                   comparison->baseline);
    }
    if (comparison->regressions) {
        print_note("%d cell%s regressed against %s", comparison->regressions,
                   view_plural(comparison->regressions), comparison->baseline);
        return EXIT_UNHEALTHY;
    }
    return EXIT_DONE;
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
        ok = fetch_with_baseline(http, args, &comparison, key, &error);
    } else if (args_has(args, "tolerance")) {
        error_set(&error, ERROR_BAD_USAGE, "--tolerance needs --baseline TAG=VALUE");
    } else {
        ok = fetch(http, args, &comparison, &error);
    }
    int status;
    if (ok) {
        status = report(&comparison, args);
    } else {
        status = print_error(&error);
    }
    cJSON_Delete(comparison.answer);
    free(key);
    return status;
}

static const struct option compare_options[] = {
    {"metric", OPTION_CHOICE, "lean_ratio|wall_penetration_m|penetration_m|invalid_share",
     .help = "a world's peak value, or its share of failed episodes", .required = true},
    {"rows", OPTION_TEXT, "TAG", .help = "a tag's key, or name or engine", .required = true},
    {"cols", OPTION_TEXT, "TAG", .help = "the same, for columns"},
    {"baseline", OPTION_PAIR, "TAG=VALUE",
     .help = "exit 1 if a cell's worst is above that of this row or column"},
    {"tolerance", OPTION_NUMBER, "X",
     .help = "by more than X, in the metric's own unit: metres, or a ratio", .fallback = "0"},
    {"format", OPTION_CHOICE, "table|markdown|csv|json", .help = "the form of the output",
     .fallback = "table"},
    {0},
};

const struct command compare_command = {
    .name = "compare",
    .summary = "compare a metric across runs, by their tags",
    .description = "Groups runs by one or two tags, and prints each group's worst world and its "
                   "mean over worlds. Cells past their policy's limit, or with a failed world, "
                   "are marked.",
    .example = "simhealth compare --metric lean_ratio --rows direction_deg --cols stiffness\n"
               "simhealth compare --metric lean_ratio --rows direction_deg --cols engine \\\n"
               "    --baseline 'engine=mujoco 3.15.0' --tolerance 0.005",
    .options = {compare_options, run_filter_options, list_filter_options, endpoint_options},
    .query = compare,
};
