#include "cli/model/explain.h"

#include "cli/model/explain_names.h"
#include "cli/model/explain_report.h"
#include "cli/output/print.h"
#include "engines/mujoco/model.h"
#include "engines/described/release.h"

#include <math.h>
#include <stdlib.h>

#define MAX_STEPS 1e9

struct stepping {
    const mjModel *model;
    mjData *data;
    long steps;
    long done;
};

static bool has_diverged(const mjData *data) {
    return data->warning[mjWARN_BADQPOS].number || data->warning[mjWARN_BADQVEL].number ||
           data->warning[mjWARN_BADQACC].number;
}

static void take_steps(void *context) {
    struct stepping *stepping = context;
    for (; stepping->done < stepping->steps; stepping->done++) {
        mj_step(stepping->model, stepping->data);
        if (has_diverged(stepping->data)) {
            return;
        }
    }
}

static bool advance(struct explanation *explanation, double seconds, struct error *error) {
    const mjModel *model = explanation->scene.model;
    double steps = seconds > 0 ? round(seconds / model->opt.timestep) : 0;
    if (!(steps >= 0 && steps <= MAX_STEPS)) {
        return error_set(error, ERROR_BAD_USAGE, "--at %g cannot be reached in steps of %g s",
                         seconds, model->opt.timestep);
    }
    struct stepping stepping = {model, explanation->scene.data, (long)steps, 0};
    bool ran = engine_guard(take_steps, &stepping, error);
    explanation->t_s = (double)stepping.done * model->opt.timestep;
    if (!ran) {
        return error_context(error, "MuJoCo stopped at %g s, before --at", explanation->t_s);
    }
    if (stepping.done < stepping.steps) {
        return error_set(error, ERROR_DIVERGED,
                         "the simulation blew up after %g s, so there is no state at %g s",
                         explanation->t_s, seconds);
    }
    return true;
}

static int compare_nearness(const void *left, const void *right) {
    const struct prediction *first = left;
    const struct prediction *second = right;
    double first_m = isnan(first->distance_m) ? INFINITY : first->distance_m;
    double second_m = isnan(second->distance_m) ? INFINITY : second->distance_m;
    if (first_m != second_m) {
        return first_m < second_m ? -1 : 1;
    }
    return first->a != second->a ? first->a - second->a : first->b - second->b;
}

struct search {
    struct explanation *explanation;
    struct geom_range sides[2];
};

static bool covers(struct geom_range range, int geom) {
    return geom >= range.first && geom < range.first + range.count;
}

static void predict_pairs(void *context) {
    const struct search *search = context;
    const struct geom_range *sides = search->sides;
    struct explanation *explanation = search->explanation;
    for (int a = sides[0].first; covers(sides[0], a); a++) {
        for (int b = sides[1].first; covers(sides[1], b); b++) {
            bool is_mirror = b <= a && covers(sides[0], b) && covers(sides[1], a);
            if (!is_mirror) {
                explanation->pairs[explanation->count++] = predict(&explanation->scene, a, b);
            }
        }
    }
    qsort(explanation->pairs, explanation->count, sizeof *explanation->pairs, compare_nearness);
}

static bool explain(struct explanation *explanation, const struct args *args, struct error *error) {
    struct scene *scene = &explanation->scene;
    struct search search = {.explanation = explanation};
    /* Names first: a mistyped one should not wait for the stepping. */
    if (!mujoco_part_names(scene->model, &scene->names, error) ||
        !explain_find_geoms(scene, args->operands[1], &search.sides[0], error) ||
        !explain_find_geoms(scene, args->operands[2], &search.sides[1], error) ||
        !advance(explanation, args_number(args, "at"), error) || !scene_evaluate(scene, error)) {
        return false;
    }
    explanation->pairs = calloc((size_t)search.sides[0].count * (size_t)search.sides[1].count,
                                sizeof *explanation->pairs);
    if (!explanation->pairs) {
        return error_no_memory(error);
    }
    if (!engine_guard(predict_pairs, &search, error)) {
        return false;
    }
    return explanation->count > 0 ||
           error_set(error, ERROR_BAD_NAME, "both names mean the geom \"%s\"",
                     scene->names.parts[search.sides[0].first]);
}

int explain_main(const struct args *args) {
    struct error error;
    struct explanation explanation = {0};
    struct scene *scene = &explanation.scene;
    const char *version = args_text(args, "as-version");
    mjModel *model = NULL;
    bool done =
        (!version || release_parse(version, release_from_version(mj_version()), &explanation.as_release, &error)) &&
        (scene->model = model = mujoco_load(args->operands[0], &error)) &&
        mujoco_find_keyframe(model, args_text(args, "keyframe"), &explanation.keyframe, &error) &&
        (scene->data = mujoco_make_data(model, explanation.keyframe, &error)) &&
        explain(&explanation, args, &error);
    if (done && args_has(args, "json")) {
        explanation_print_json(&explanation);
    } else if (done) {
        explanation_print(&explanation);
    }
    free(explanation.pairs);
    scene_free(scene);
    mj_deleteData(scene->data);
    mj_deleteModel(model);
    return done ? EXIT_DONE : print_error(&error);
}
