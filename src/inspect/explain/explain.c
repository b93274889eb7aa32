#include "inspect/explain/explain.h"

#include "inspect/explain/geom_lookup.h"

#include <assert.h>
#include <stdlib.h>

/* More would take days, so it is taken for a mistake. */
#define MAX_STEPS 1e9

struct stepping {
    const struct scene *scene;
    long steps;
    long done;
};

static bool has_diverged(const struct scene *scene) {
    const struct engine *engine = scene->engine;
    return scene_warnings(scene, engine->warn_bad_qpos) ||
           scene_warnings(scene, engine->warn_bad_qvel) ||
           scene_warnings(scene, engine->warn_bad_qacc);
}

static void take_steps(void *context) {
    struct stepping *stepping = context;
    const struct scene *scene = stepping->scene;
    for (; stepping->done < stepping->steps; stepping->done++) {
        scene->engine->step(scene->engine_model, scene->engine_data);
        if (has_diverged(scene)) {
            return;
        }
    }
}

static bool advance(struct explanation *explanation, double seconds, struct error *error) {
    const struct scene *scene = &explanation->scene;
    explanation->t_s = real_at(&scene->data.time, 0);
    if (!(seconds > 0)) {
        return true;
    }
    double dt_s = real_at(&scene->model.timestep, 0);
    double steps = round(seconds / dt_s);
    if (!(steps >= 0 && steps <= MAX_STEPS)) {
        return error_set(error, ERROR_BAD_USAGE, "--at %g cannot be reached in steps of %g s",
                         seconds, dt_s);
    }
    struct stepping stepping = {scene, (long)steps, 0};
    bool ran = engine_guard(take_steps, &stepping, error);
    explanation->t_s += (double)stepping.done * dt_s;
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

static double sort_key_m(const struct prediction *pair) {
    return isnan(pair->distance_m) ? INFINITY : pair->distance_m;
}

static int compare_nearness(const void *left, const void *right) {
    const struct prediction *first = left;
    const struct prediction *second = right;
    if (sort_key_m(first) != sort_key_m(second)) {
        return sort_key_m(first) < sort_key_m(second) ? -1 : 1;
    }
    if (first->a != second->a) {
        return first->a - second->a;
    }
    return first->b - second->b;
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
            /* Where both names cover the same geoms, each pair is taken once. */
            bool is_mirror = b <= a && covers(sides[0], b) && covers(sides[1], a);
            if (!is_mirror) {
                explanation->pairs[explanation->count++] = predict(&explanation->scene, a, b);
            }
        }
    }
    qsort(explanation->pairs, explanation->count, sizeof *explanation->pairs, compare_nearness);
}

bool explain(const struct engine_instance *instance, const struct explain_request *request,
             struct explanation *out, struct error *error) {
    *out = (struct explanation){.as_release = request->as_release};
    struct scene *scene = &out->scene;
    if (!scene_init(scene, instance, error)) {
        return false;
    }
    /* Names first: a mistyped one should not wait for the stepping. */
    struct search search = {.explanation = out};
    for (int side = 0; side < 2; side++) {
        if (!geom_lookup(scene, request->names[side], &search.sides[side], error)) {
            return false;
        }
        assert(search.sides[side].count > 0);
    }
    if (!advance(out, request->after_s, error) || !scene_evaluate(scene, error)) {
        return false;
    }
    out->pairs =
        calloc((size_t)search.sides[0].count * (size_t)search.sides[1].count, sizeof *out->pairs);
    if (!out->pairs) {
        return error_no_memory(error);
    }
    if (!engine_guard(predict_pairs, &search, error)) {
        return false;
    }
    if (out->count == 0) {
        return error_set(error, ERROR_BAD_NAME, "both names mean the geom \"%s\"",
                         geom_name(scene, search.sides[0].first));
    }
    return true;
}

void explanation_free(struct explanation *explanation) {
    free(explanation->pairs);
    scene_free(&explanation->scene);
}

struct bands explanation_bands_as(const struct explanation *explanation,
                                  const struct prediction *pair) {
    assert(explanation->as_release != RELEASE_NONE);
    return bands_of(&explanation->scene, pair->a, pair->b, pair->bands.pair,
                    explanation->as_release);
}
