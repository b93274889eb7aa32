#include "cli/model/explain_text.h"

#include "cli/output/view.h"
#include "inspect/explain/reasons.h"
#include "inspect/words.h"

#include <assert.h>
#include <math.h>

/* By enum outcome. */
static const enum style outcome_styles[] = {STYLE_BOLD, STYLE_WARN, STYLE_GOOD, STYLE_BAD};

/* How a check's result is shown, and the words after it. */
static const struct {
    enum style result;
    enum style detail;
} check_styles[] = {
    [RESULT_PASS] = {STYLE_DIM, STYLE_DIM},     [RESULT_BLOCKS] = {STYLE_BAD, STYLE_PLAIN},
    [RESULT_APART] = {STYLE_WARN, STYLE_PLAIN}, [RESULT_BYPASSED] = {STYLE_WARN, STYLE_PLAIN},
    [RESULT_SKIPPED] = {STYLE_DIM, STYLE_DIM},
};

static void print_heading(const char *text) {
    print_newline();
    print_line(STYLE_BOLD, "%s", text);
}

/* ---- Parameters and distance ---- */

static void start_row(struct text_table *table, const char *label, double length_m) {
    text_table_text(table, STYLE_PLAIN, label);
    text_table_cell(table, STYLE_PLAIN, "%s mm", millimetres(length_m).text);
}

/* How the pair's margin or gap comes about; `values` has each geom's. */
static void put_origin(struct buf *out, const struct scene *scene, const struct prediction *pair,
                       const struct bands *bands, const struct array *values) {
    const char *a = geom_name(scene, pair->a);
    const char *b = geom_name(scene, pair->b);
    struct figure of_a = millimetres(real_at(values, pair->a));
    struct figure of_b = millimetres(real_at(values, pair->b));
    if (bands->pair < 0 && bands->release >= RELEASE_SUMS_MARGINS) {
        buf_printf(out, "%s (%s) + %s (%s)", of_a.text, a, of_b.text, b);
    } else if (bands->pair < 0) {
        buf_printf(out, "the larger of %s (%s) and %s (%s)", of_a.text, a, of_b.text, b);
    } else if (real_at(values, pair->a) != 0 || real_at(values, pair->b) != 0) {
        buf_printf(out, "the pair's own; %s (%s) and %s (%s) are not used", of_a.text, a, of_b.text,
                   b);
    } else {
        buf_puts(out, "the pair's own");
    }
}

static void print_arithmetic(const struct scene *scene, const struct prediction *pair,
                             const struct bands *bands) {
    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_LEFT, "");
    text_table_column(&table, ALIGN_RIGHT, "");
    text_table_column(&table, ALIGN_LEFT, "");
    struct buf text = {0};
    start_row(&table, "margin", bands->margin_m);
    if (bands->overridden) {
        buf_printf(&text, "o_margin, in place of %s mm", millimetres(bands->own_margin_m).text);
    } else {
        put_origin(&text, scene, pair, bands, &scene->details.geom_margin);
    }
    text_table_text(&table, STYLE_DIM, buf_text(&text));
    buf_clear(&text);
    start_row(&table, "gap", bands->gap_m);
    put_origin(&text, scene, pair, bands, &scene->model.geom_gap);
    text_table_text(&table, STYLE_DIM, buf_text(&text));
    buf_free(&text);

    const char *activation = "margin - gap";
    const char *detection = "margin";
    if (bands->release >= RELEASE_GAP_BEYOND_MARGIN) {
        activation = "margin";
        detection = "margin + gap";
    }
    start_row(&table, "active below", bands->activation_m);
    if (bands->adhesion_n != 0) {
        text_table_cell(&table, STYLE_DIM, "margin + gap, as %g N of adhesion keeps the gap active",
                        bands->adhesion_n);
    } else {
        text_table_text(&table, STYLE_DIM, activation);
    }
    start_row(&table, "detected within", bands->detection_m);
    text_table_text(&table, STYLE_DIM, detection);
    text_table_print(&table);
}

static void print_parameters(const struct scene *scene, const struct prediction *pair) {
    print_newline();
    print_part(STYLE_BOLD, "Parameters");
    if (pair->bands.pair < 0) {
        print_part(STYLE_PLAIN, ", from the two geoms");
    } else {
        print_part(STYLE_PLAIN, ", from an explicit <pair>");
        const char *name =
            model_given_name(&scene->model, &scene->details.name_pairadr, pair->bands.pair);
        if (name) {
            print_part(STYLE_PLAIN, " called %s", name);
        }
    }
    print_line(STYLE_PLAIN, "%s", pair->bands.overridden ? " and the global override" : "");
    print_arithmetic(scene, pair, &pair->bands);
}

static const char *band_phrase(const struct bands *bands, double distance_m) {
    static const char *const phrases[] = {"in the active band", "in the inactive band",
                                          "outside the detection distance",
                                          "exactly on a boundary"};
    return phrases[bands_place(bands, distance_m)];
}

static void print_distance(const struct prediction *pair) {
    print_newline();
    print_part(STYLE_BOLD, "Distance");
    if (isnan(pair->distance_m)) {
        print_line(STYLE_PLAIN, ": MuJoCo finds none between these two");
        return;
    }
    print_line(STYLE_PLAIN,
               pair->distance_m < 0 ? ": the surfaces overlap by %s mm, %s"
                                    : ": the surfaces are %s mm apart, %s",
               millimetres(fabs(pair->distance_m)).text,
               band_phrase(&pair->bands, pair->distance_m));
    explanation_print_ruler(&pair->bands, pair->distance_m);
    print_line(STYLE_DIM,
               "  A band goes by distance alone. It is not a contact count, nor a force.");
}

static void print_other_release(const struct explanation *explanation,
                                const struct prediction *pair) {
    struct bands bands = explanation_bands_as(explanation, pair);
    print_newline();
    print_part(STYLE_BOLD, "Under MuJoCo %d.%d", RELEASE_MAJOR(bands.release),
               RELEASE_MINOR(bands.release));
    print_line(STYLE_PLAIN, " (computed, not run): %s", band_phrase(&bands, pair->distance_m));
    print_arithmetic(&explanation->scene, pair, &bands);
    explanation_print_ruler(&bands, pair->distance_m);
}

/* ---- Checks and outcome ---- */

static void print_checks(const struct scene *scene, const struct prediction *pair) {
    print_newline();
    print_part(STYLE_BOLD, "Checks");
    if (pair->blocked_by == CHECK_COUNT) {
        print_line(STYLE_PLAIN, ", in the engine's order: none blocks whatever the distance");
    } else {
        print_line(STYLE_PLAIN, ", in the engine's order: the first that blocks is %s",
                   check_names[pair->blocked_by]);
    }
    struct text_table table = {.indent = 2};
    for (int i = 0; i < 3; i++) {
        text_table_column(&table, ALIGN_LEFT, "");
    }
    struct buf text = {0};
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        enum check_result result = pair->checks[check];
        text_table_text(&table, check_styles[result].result,
                        result == RESULT_BLOCKS ? "BLOCKS" : check_result_names[result]);
        text_table_text(&table, STYLE_PLAIN, check_names[check]);
        buf_clear(&text);
        reasons_put_check(&text, scene, pair, check);
        text_table_text(&table, check_styles[result].detail, buf_text(&text));
    }
    buf_free(&text);
    text_table_print(&table);
}

static void print_outcome(const struct scene *scene, const struct prediction *pair) {
    print_heading("What the engine did");
    print_part(STYLE_PLAIN, "  %d contact record%s, %d active", pair->contacts,
               view_plural(pair->contacts), pair->active_contacts);
    if (!isnan(pair->force_n)) {
        print_part(STYLE_PLAIN, ", normal force %.5g N", pair->force_n);
    }
    print_line(STYLE_PLAIN, "%s",
               pair->certain && prediction_holds(pair) ? ", as predicted." : ".");
    struct buf text = {0};
    reasons_put_note(&text, scene, pair);
    if (text.size) {
        print_wrapped("  ", "%s", buf_text(&text));
    }
    buf_clear(&text);
    print_heading("What would change it");
    reasons_put_changes(&text, scene, pair);
    for (const char *change = NULL; (change = reasons_next_change(&text, change));) {
        print_wrapped("  - ", "%s", change);
    }
    buf_free(&text);
}

static void print_summary(const struct scene *scene, const struct prediction *pair) {
    struct buf text = {0};
    reasons_put_summary(&text, pair);
    print_part(STYLE_BOLD, "%s and %s: ", geom_name(scene, pair->a), geom_name(scene, pair->b));
    print_line(prediction_holds(pair) ? outcome_styles[pair->actual] : STYLE_BAD, "%s",
               buf_text(&text));
    buf_free(&text);
}

static void print_details(const struct explanation *explanation, const struct prediction *pair) {
    print_parameters(&explanation->scene, pair);
    print_distance(pair);
    if (explanation->as_release) {
        print_other_release(explanation, pair);
    }
    print_checks(&explanation->scene, pair);
    print_outcome(&explanation->scene, pair);
}

/* ---- The whole ---- */

static void print_state(const struct explanation *explanation, const char *start) {
    const char *engine = explanation->scene.engine->name;
    print_part(STYLE_DIM, "MuJoCo %s, ", engine + strlen("mujoco "));
    if (explanation->t_s > 0) {
        print_part(STYLE_DIM, "%.9g s after ", explanation->t_s);
    } else {
        print_part(STYLE_DIM, "at ");
    }
    print_line(STYLE_DIM, "%s", start);
}

static void add_pair_row(struct text_table *table, const struct explanation *explanation,
                         const struct prediction *pair) {
    text_table_text(table, STYLE_PLAIN, geom_name(&explanation->scene, pair->a));
    text_table_text(table, STYLE_PLAIN, geom_name(&explanation->scene, pair->b));
    text_table_number(table, STYLE_PLAIN, 3, 1e3 * pair->distance_m);
    text_table_text(table, STYLE_PLAIN, band_names[pair->band]);
    if (explanation->as_release) {
        struct bands bands = explanation_bands_as(explanation, pair);
        text_table_text(table, STYLE_PLAIN, band_names[bands_place(&bands, pair->distance_m)]);
    }
    text_table_text(table, STYLE_PLAIN, prediction_blocker(pair));
    text_table_number(table, STYLE_PLAIN, 0, pair->contacts);
    text_table_number(table, STYLE_PLAIN, 0, pair->active_contacts);
    text_table_number(table, STYLE_PLAIN, 3, pair->force_n);
}

static void print_pairs(const struct explanation *explanation) {
    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_LEFT, "A");
    text_table_column(&table, ALIGN_LEFT, "B");
    text_table_column(&table, ALIGN_RIGHT, "DISTANCE mm");
    text_table_column(&table, ALIGN_LEFT, "BAND");
    if (explanation->as_release) {
        text_table_column(&table, ALIGN_LEFT, "COMPUTED BAND");
    }
    text_table_column(&table, ALIGN_LEFT, "BLOCKED BY");
    text_table_column(&table, ALIGN_RIGHT, "RECORDS");
    text_table_column(&table, ALIGN_RIGHT, "ACTIVE");
    text_table_column(&table, ALIGN_RIGHT, "FORCE N");
    for (size_t i = 0; i < explanation->count; i++) {
        add_pair_row(&table, explanation, &explanation->pairs[i]);
    }
    print_newline();
    text_table_print(&table);
}

void explanation_print(const struct explanation *explanation, const char *start) {
    assert(explanation->count > 0);
    if (explanation->count == 1) {
        print_summary(&explanation->scene, explanation->pairs);
        print_state(explanation, start);
        print_details(explanation, explanation->pairs);
        return;
    }
    print_line(STYLE_BOLD, "%zu pairs of geoms, nearest first", explanation->count);
    print_state(explanation, start);
    print_pairs(explanation);
    print_line(STYLE_DIM, "  Name any two of these geoms to have them explained in full.");
    /* The nearest pair is often of visual geoms, so the nearest that can collide is shown too. */
    bool shown_unblocked = false;
    for (size_t i = 0; i < explanation->count; i++) {
        const struct prediction *pair = &explanation->pairs[i];
        bool unblocked = pair->blocked_by == CHECK_COUNT;
        if (i == 0 || (unblocked && !shown_unblocked) || !prediction_holds(pair)) {
            print_newline();
            print_summary(&explanation->scene, pair);
            print_details(explanation, pair);
        }
        shown_unblocked |= unblocked;
    }
}
