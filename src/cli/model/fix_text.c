#include "cli/model/fix_text.h"

#include "base/text.h"
#include "cli/output/manual_view.h"
#include "cli/output/view.h"

#include <math.h>

static const struct {
    const char *unit;
    double scale;
    const char *suffix;
} units[] = {
    {"m", 1e3, " mm"},   {"m/s", 1e3, " mm/s"},  {"rad", 180 / M_PI, "°"},
    {"ratio", 100, "%"}, {"steps", 1, " steps"}, {"s", 1e3, " ms"},
};

static void print_diff(const char *diff) {
    while (*diff) {
        int size = (int)strcspn(diff, "\n");
        enum style style = STYLE_DIM;
        if (*diff != '@') {
            style = *diff == '+' ? STYLE_GOOD : STYLE_BAD;
        }
        print_line(style, "  %.*s", size, diff);
        diff += size + (diff[size] == '\n');
    }
}

static void add_amount(struct text_table *table, double amount, const char *unit, bool is_bound) {
    if (isnan(amount)) {
        text_table_text(table, STYLE_PLAIN, NULL);
        return;
    }
    size_t i = 0;
    while (i < COUNT_OF(units) && strcmp(units[i].unit, unit) != 0) {
        i++;
    }
    struct buf text = {0};
    buf_puts(&text, is_bound ? "under " : "");
    if (i < COUNT_OF(units)) {
        text_put_rounded(&text, amount * units[i].scale, 3);
        buf_puts(&text, units[i].suffix);
    } else {
        text_put_number(&text, amount);
    }
    text_table_text(table, STYLE_PLAIN, buf_text(&text));
    buf_free(&text);
}

static void print_figures(const cJSON *report) {
    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_LEFT, "FLAG");
    text_table_column(&table, ALIGN_LEFT, "MEASURE");
    text_table_column(&table, ALIGN_RIGHT, "BEFORE");
    text_table_column(&table, ALIGN_RIGHT, "AFTER");
    text_table_column(&table, ALIGN_LEFT, "ABOUT");
    const cJSON *row = NULL;
    cJSON_ArrayForEach(row, json_get(report, "measures")) {
        const char *unit = view_text(row, "unit");
        view_health_cell(&table, json_get(row, "flag"));
        text_table_text(&table, STYLE_PLAIN, view_text(row, "measure"));
        add_amount(&table, json_get_number(row, "before"), unit, false);
        add_amount(&table, json_get_number(row, "after"), unit,
                   cJSON_IsTrue(json_get(row, "after_is_bound")));
        view_pair_cell(&table, row);
    }
    const cJSON *cpu = json_get(report, "cpu_s_per_s");
    text_table_text(&table, STYLE_PLAIN, "");
    text_table_text(&table, STYLE_PLAIN, "CPU for a simulated second");
    add_amount(&table, json_get_number(cpu, "before"), "s", false);
    add_amount(&table, json_get_number(cpu, "after"), "s", false);
    text_table_text(&table, STYLE_PLAIN, "");
    text_table_print(&table);
}

static void print_proof(const cJSON *report) {
    const cJSON *proof = json_get(report, "proof");
    print_wrapped("",
                  "It also holds from %.0f perturbed starts that the search did not use, and "
                  "moves as a reference run at %g ms steps does.",
                  json_get_number(proof, "perturbed_starts"),
                  1e3 * json_get_number(proof, "reference_dt_s"));
    struct buf left = {0};
    const cJSON *flag = NULL;
    cJSON_ArrayForEach(flag, json_get(report, "flags_after")) {
        view_put_item(&left, ", ", "%s", flag->valuestring);
    }
    if (left.size > 0) {
        print_wrapped("", "Still seen, briefly or from the model itself: %s.", buf_text(&left));
    }
    buf_free(&left);
}

static void print_suggestions(const cJSON *suggestions) {
    const cJSON *suggestion = NULL;
    cJSON_ArrayForEach(suggestion, suggestions) {
        print_newline();
        print_line(STYLE_WARN, "Suggestion %s (not applied):", view_text(suggestion, "code"));
        print_wrapped("  ", "%s", view_text(suggestion, "message"));
        if (json_get(suggestion, "diff")) {
            bool works = cJSON_IsTrue(json_get(suggestion, "works"));
            print_line(STYLE_BOLD, "  This was tried, and %s:", works ? "works" : "is not enough");
            print_diff(view_text(suggestion, "diff"));
        }
    }
}

void fix_print(const char *title, const cJSON *report, const char *out_path) {
    bool is_good = json_get(report, "proof") || view_is(report, "status", "healthy");
    print_part(STYLE_BOLD, "%s: ", title);
    print_hanging(is_good ? STYLE_GOOD : STYLE_BAD, 0, view_text(report, "summary"));
    print_newline();
    double runs = json_get_number(report, "runs");
    print_line(STYLE_DIM, "%s, %s profile, %.0f run%s of %g s, in %.1f s",
               view_text(report, "engine"), view_text(report, "profile"), runs, view_plural(runs),
               json_get_number(report, "seconds"), json_get_number(report, "elapsed_s"));
    if (json_get(report, "problem")) {
        print_newline();
        print_wrapped("", "As it was: %s", view_text(report, "problem"));
    }
    if (cJSON_GetArraySize(json_get(report, "changes")) > 0) {
        print_newline();
        print_diff(view_text(report, "diff"));
        print_newline();
        print_figures(report);
    }
    if (json_get(report, "proof")) {
        print_newline();
        print_proof(report);
    }
    print_suggestions(json_get(report, "suggestions"));
    struct topics topics = {0};
    manual_view_gather(&topics, json_get(report, "flags_before"), NULL);
    manual_view_gather(&topics, json_get(report, "suggestions"), "code");
    manual_view_print_pointer(topics);
    if (json_get(report, "out")) {
        print_newline();
        print_line(STYLE_PLAIN, "Wrote %s", view_text(report, "out"));
    } else if (out_path && !is_good) {
        print_newline();
        print_line(STYLE_PLAIN, "%s was not written, since nothing was proved.", out_path);
    }
}
