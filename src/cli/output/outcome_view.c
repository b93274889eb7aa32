#include "cli/output/outcome_view.h"

#include "cli/output/view.h"

#include <math.h>

/* A seed or a count must read exactly, and a double holds whole numbers up to about this. */
#define LARGEST_WHOLE 9e15

void outcome_view_print(const cJSON *outcome) {
    struct buf text = {0};
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, outcome) {
        double value = cJSON_GetNumberValue(item);
        if (item->string) {
            bool whole = value == trunc(value) && fabs(value) < LARGEST_WHOLE;
            view_put_item(&text, ", ", "%s %.*g", item->string, whole ? 16 : 6, value);
        }
    }
    if (text.size) {
        print_wrapped("  ", "Outcome: %s", buf_text(&text));
    }
    buf_free(&text);
}

/* Outcomes come in any size, so they keep four digits and not a fixed count of decimals. */
static void add_figure(struct text_table *table, double value, bool with_sign) {
    if (isnan(value)) {
        text_table_text(table, STYLE_PLAIN, NULL);
        return;
    }
    const char *sign = with_sign && value > 0 ? "+" : "";
    if (fabs(value) >= 1e3 && fabs(value) < 1e9) {
        text_table_cell(table, STYLE_PLAIN, "%s%.0f", sign, value);
    } else {
        text_table_cell(table, STYLE_PLAIN, "%s%.4g", sign, value);
    }
}

static void add_verdict(struct text_table *table, const cJSON *comparison) {
    if (view_is(comparison, "verdict", "no_difference")) {
        text_table_text(table, STYLE_PLAIN, "no clear difference");
    } else if (view_is(comparison, "verdict", "cannot_tell")) {
        text_table_text(table, STYLE_DIM, "cannot tell");
    } else {
        text_table_text(table, STYLE_BOLD, view_text(comparison, "verdict"));
    }
}

/* `key` picks the comparison, and the titles name its two sides. */
static void print_table(const cJSON *outcomes, const char *key, const char *title,
                        const char *other_title) {
    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_LEFT, "OUTCOME");
    const char *const titles[] = {title,        "MEAN",     other_title, "MEAN",
                                  "DIFFERENCE", "95% FROM", "TO"};
    for (size_t i = 0; i < COUNT_OF(titles); i++) {
        text_table_column(&table, ALIGN_RIGHT, titles[i]);
    }
    text_table_column(&table, ALIGN_LEFT, "");
    const cJSON *outcome = NULL;
    cJSON_ArrayForEach(outcome, outcomes) {
        const cJSON *sides = json_get(outcome, key);
        view_text_cell(&table, json_get(outcome, "name"));
        text_table_number(&table, STYLE_PLAIN, 0, json_get_number(sides, "episodes"));
        add_figure(&table, json_get_number(sides, "mean"), false);
        text_table_number(&table, STYLE_PLAIN, 0, json_get_number(sides, "other_episodes"));
        add_figure(&table, json_get_number(sides, "other_mean"), false);
        add_figure(&table, json_get_number(sides, "difference"), true);
        add_figure(&table, json_get_number(sides, "low"), true);
        add_figure(&table, json_get_number(sides, "high"), true);
        add_verdict(&table, sides);
    }
    print_newline();
    text_table_print(&table);
}

/* Whether some flagged episodes failed and some did not. Otherwise one table says it all. */
static bool failures_differ(const cJSON *outcomes) {
    const cJSON *outcome = NULL;
    cJSON_ArrayForEach(outcome, outcomes) {
        double failed = json_get_number(json_get(outcome, "failed"), "episodes");
        if (failed > 0 && failed != json_get_number(json_get(outcome, "flagged"), "episodes")) {
            return true;
        }
    }
    return false;
}

static void print_trend(const cJSON *answer) {
    const cJSON *trend = json_get(answer, "trend");
    const cJSON *flagged = json_get(trend, "flagged");
    const cJSON *failed = json_get(trend, "failed");
    /* With no flags at all, both say just that. */
    if (!strstr(view_text(answer, "summary"), view_text(flagged, "summary"))) {
        print_wrapped("  ", "%s", view_text(flagged, "summary"));
    }
    if (view_is(failed, "verdict", "rising") || view_is(failed, "verdict", "falling")) {
        print_wrapped("  ", "%s", view_text(failed, "summary"));
    }
}

void outcome_view_print_comparison(const cJSON *answer) {
    bool suspect = view_is(answer, "verdict", "possible_exploit");
    print_newline();
    print_line(suspect ? STYLE_BAD : STYLE_BOLD, "Flagged against clean episodes:");
    print_wrapped("  ", "%s", view_text(answer, "summary"));
    print_trend(answer);
    const cJSON *outcomes = json_get(answer, "outcomes");
    if (cJSON_GetArraySize(outcomes) == 0) {
        print_line(STYLE_DIM, "  An environment gives outcomes, and so does note(**values).");
        return;
    }
    print_table(outcomes, "flagged", "FLAGGED", "CLEAN");
    if (failures_differ(outcomes)) {
        print_table(outcomes, "failed", "FAILED", "OTHERS");
    }
    print_line(STYLE_DIM, "  Differences allow for the length of episodes; means do not.");
}
