#include "cli/model/explain_report.h"

#include "cli/output/table.h"
#include "engines/mujoco/model.h"
#include "inspect/reasons.h"
#include "engines/described/release.h"
#include "inspect/words.h"

#include <math.h>

static const enum style outcome_styles[] = {STYLE_BOLD, STYLE_WARN, STYLE_GOOD, STYLE_BAD};
static const enum style result_styles[] = {STYLE_DIM, STYLE_BAD, STYLE_WARN, STYLE_WARN, STYLE_DIM};

static void print_heading(const char *text) {
    print_newline();
    print_line(STYLE_BOLD, "%s", text);
}

static const char *plural(int count) {
    return count == 1 ? "" : "s";
}

/* ---- Parameters and distance ---- */

static void start_row(struct grid *grid, const char *label, double length_m) {
    grid_text(grid, STYLE_PLAIN, label);
    grid_cell(grid, STYLE_PLAIN, "%s mm", millimetres(length_m).text);
}

/* How a margin or a gap comes about; `values` has each geom's. */
static void put_origin(struct buf *out, const struct scene *scene, const struct prediction *pair,
                       const struct bands *bands, const mjtNum *values) {
    const char *a = scene->names.parts[pair->a];
    const char *b = scene->names.parts[pair->b];
    struct figure of_a = millimetres(values[pair->a]);
    struct figure of_b = millimetres(values[pair->b]);
    if (bands->pair < 0 && bands->release >= RELEASE_SUMS_MARGINS) {
        buf_printf(out, "%s (%s) + %s (%s)", of_a.text, a, of_b.text, b);
    } else if (bands->pair < 0) {
        buf_printf(out, "the larger of %s (%s) and %s (%s)", of_a.text, a, of_b.text, b);
    } else if (values[pair->a] != 0 || values[pair->b] != 0) {
        buf_printf(out, "the pair's own; %s (%s) and %s (%s) are not used", of_a.text, a, of_b.text,
                   b);
    } else {
        buf_puts(out, "the pair's own");
    }
}

static void print_arithmetic(const struct scene *scene, const struct prediction *pair,
                             const struct bands *bands) {
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "");
    grid_column(&grid, ALIGN_RIGHT, "");
    grid_column(&grid, ALIGN_LEFT, "");
    struct buf text = {0};
    start_row(&grid, "margin", bands->margin_m);
    if (bands->overridden) {
        buf_printf(&text, "o_margin, in place of %s mm", millimetres(bands->own_margin_m).text);
    } else {
        put_origin(&text, scene, pair, bands, scene->model->geom_margin);
    }
    grid_text(&grid, STYLE_DIM, buf_text(&text));
    buf_clear(&text);
    start_row(&grid, "gap", bands->gap_m);
    put_origin(&text, scene, pair, bands, scene->model->geom_gap);
    grid_text(&grid, STYLE_DIM, buf_text(&text));
    buf_free(&text);

    bool gap_beyond = bands->release >= RELEASE_GAP_BEYOND_MARGIN;
    start_row(&grid, "active below", bands->activation_m);
    if (bands->adhesion_n != 0) {
        grid_cell(&grid, STYLE_DIM, "margin + gap, as %g N of adhesion keeps the gap active",
                  bands->adhesion_n);
    } else {
        grid_text(&grid, STYLE_DIM, gap_beyond ? "margin" : "margin - gap");
    }
    start_row(&grid, "detected within", bands->detection_m);
    grid_text(&grid, STYLE_DIM, gap_beyond ? "margin + gap" : "margin");
    grid_print(&grid);
}

static void print_parameters(const struct scene *scene, const struct prediction *pair) {
    int index = pair->bands.pair;
    const char *name = index >= 0 ? mj_id2name(scene->model, mjOBJ_PAIR, index) : NULL;
    print_newline();
    print_part(STYLE_BOLD, "Parameters");
    print_part(STYLE_PLAIN, index >= 0 ? ", from an explicit <pair>" : ", from the two geoms");
    if (name && *name) {
        print_part(STYLE_PLAIN, " called %s", name);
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
    print_line(STYLE_PLAIN, ": the surfaces %s %s mm%s, %s",
               pair->distance_m < 0 ? "overlap by" : "are",
               millimetres(fabs(pair->distance_m)).text, pair->distance_m < 0 ? "" : " apart",
               band_phrase(&pair->bands, pair->distance_m));
    explanation_print_ruler(&pair->bands, pair->distance_m);
    print_line(STYLE_DIM,
               "  A band goes by distance alone. It is not a contact count, nor a force.");
}

static void print_other_release(const struct explanation *explanation,
                                const struct prediction *pair) {
    struct bands bands = explanation_bands_as(explanation, pair);
    print_newline();
    print_part(STYLE_BOLD, "Under MuJoCo %d.%d", bands.release / 1000, bands.release % 1000);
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
    struct grid grid = {.indent = 2};
    for (int i = 0; i < 3; i++) {
        grid_column(&grid, ALIGN_LEFT, "");
    }
    struct buf text = {0};
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        enum check_result result = pair->checks[check];
        enum style style = result_styles[result];
        grid_text(&grid, style, result == RESULT_BLOCKS ? "BLOCKS" : check_result_names[result]);
        grid_text(&grid, STYLE_PLAIN, check_names[check]);
        buf_clear(&text);
        reasons_put_check(&text, scene, pair, check);
        grid_text(&grid, style == STYLE_DIM ? STYLE_DIM : STYLE_PLAIN, buf_text(&text));
    }
    buf_free(&text);
    grid_print(&grid);
}

static void print_outcome(const struct scene *scene, const struct prediction *pair) {
    print_heading("What the engine did");
    print_part(STYLE_PLAIN, "  %d contact record%s, %d active", pair->contacts,
               plural(pair->contacts), pair->active_contacts);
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
    print_part(STYLE_BOLD, "%s and %s: ", scene->names.parts[pair->a], scene->names.parts[pair->b]);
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

static void print_state(const struct explanation *explanation) {
    int keyframe = explanation->keyframe;
    print_part(STYLE_DIM, "MuJoCo %s, ", mj_versionString());
    if (explanation->t_s > 0) {
        print_part(STYLE_DIM, "%.9g s after ", explanation->t_s);
    } else {
        print_part(STYLE_DIM, "at ");
    }
    if (keyframe == MUJOCO_NO_KEYFRAME) {
        print_line(STYLE_DIM, "the start pose");
        return;
    }
    const char *name = mj_id2name(explanation->scene.model, mjOBJ_KEY, keyframe);
    if (name && *name) {
        print_line(STYLE_DIM, "keyframe %s", name);
    } else {
        print_line(STYLE_DIM, "keyframe %d", keyframe);
    }
}

static void add_pair_row(struct grid *grid, const struct explanation *explanation,
                         const struct prediction *pair) {
    grid_text(grid, STYLE_PLAIN, explanation->scene.names.parts[pair->a]);
    grid_text(grid, STYLE_PLAIN, explanation->scene.names.parts[pair->b]);
    grid_number(grid, STYLE_PLAIN, 3, 1e3 * pair->distance_m);
    grid_text(grid, STYLE_PLAIN, band_names[pair->band]);
    if (explanation->as_release) {
        struct bands bands = explanation_bands_as(explanation, pair);
        grid_text(grid, STYLE_PLAIN, band_names[bands_place(&bands, pair->distance_m)]);
    }
    grid_text(grid, STYLE_PLAIN,
              pair->blocked_by == CHECK_COUNT ? NULL : check_names[pair->blocked_by]);
    grid_number(grid, STYLE_PLAIN, 0, pair->contacts);
    grid_number(grid, STYLE_PLAIN, 0, pair->active_contacts);
    grid_number(grid, STYLE_PLAIN, 3, pair->force_n);
}

static void print_pairs(const struct explanation *explanation) {
    struct grid grid = {.indent = 2};
    grid_column(&grid, ALIGN_LEFT, "A");
    grid_column(&grid, ALIGN_LEFT, "B");
    grid_column(&grid, ALIGN_RIGHT, "DISTANCE mm");
    grid_column(&grid, ALIGN_LEFT, "BAND");
    if (explanation->as_release) {
        grid_column(&grid, ALIGN_LEFT, "COMPUTED BAND");
    }
    grid_column(&grid, ALIGN_LEFT, "BLOCKED BY");
    grid_column(&grid, ALIGN_RIGHT, "RECORDS");
    grid_column(&grid, ALIGN_RIGHT, "ACTIVE");
    grid_column(&grid, ALIGN_RIGHT, "FORCE N");
    for (size_t i = 0; i < explanation->count; i++) {
        add_pair_row(&grid, explanation, &explanation->pairs[i]);
    }
    print_newline();
    grid_print(&grid);
}

void explanation_print(const struct explanation *explanation) {
    if (explanation->count == 1) {
        print_summary(&explanation->scene, explanation->pairs);
        print_state(explanation);
        print_details(explanation, explanation->pairs);
        return;
    }
    print_line(STYLE_BOLD, "%zu pairs of geoms, nearest first", explanation->count);
    print_state(explanation);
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
