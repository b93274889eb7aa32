#include "inspect/findings.h"

#include "client/inspect.h"
#include "engines/mujoco/model.h"
#include "inspect/watchers.h"

#include <math.h>
#include <stdlib.h>

/* The standard profile's, for a policy that has switched warnings off. */
#define USUAL_WARN_M 0.001

struct inspector {
    struct setting setting;
    struct part_names names;
    uint64_t *frames; /* for each world */
    struct streaks gaps;
    struct streaks overlaps;
    struct ghosts ghosts;
    struct hulls hulls;
    struct error trouble; /* the engine's first error; its code is NULL without one */
};

double setting_warn_m(const struct setting *setting, int a, int b) {
    const struct parts *parts = setting->parts;
    if (!parts) {
        return USUAL_WARN_M;
    }
    double warn_m = parts_rule(parts, (uint32_t)a, (uint32_t)b).warn_m;
    if (isfinite(warn_m)) {
        return warn_m;
    }
    return fmax(USUAL_WARN_M,
                fmax(parts_at(parts, (uint32_t)a)->soft_m, parts_at(parts, (uint32_t)b)->soft_m));
}

mjData *setting_pose_pair(const struct setting *setting, const mjData *data, int a, int b) {
    for (int side = 0; side < 2; side++) {
        int geom = side ? b : a;
        mju_copy3(setting->scratch->geom_xpos + 3 * geom, data->geom_xpos + 3 * geom);
        mju_copy(setting->scratch->geom_xmat + 9 * geom, data->geom_xmat + 9 * geom, 9);
    }
    return setting->scratch;
}

struct inspector *inspector_new(const mjModel *model, uint32_t worlds, const simhealth_run *run,
                                struct error *error) {
    struct inspector *inspector = calloc(1, sizeof *inspector);
    if (!inspector) {
        error_no_memory(error);
        return NULL;
    }
    struct setting *setting = &inspector->setting;
    setting->model = model;
    setting->parts = run ? judge_parts(client_judge(run)) : NULL;
    setting->scratch = mujoco_make_data(model, MUJOCO_NO_KEYFRAME, error);
    if (setting->scratch && mujoco_part_names(model, &inspector->names, error)) {
        inspector->frames = calloc(worlds, sizeof *inspector->frames);
        ghosts_init(&inspector->ghosts, setting, worlds);
        if (inspector->frames && !setting->failed) {
            return inspector;
        }
        error_no_memory(error);
    }
    inspector_free(inspector);
    return NULL;
}

void inspector_free(struct inspector *inspector) {
    if (!inspector) {
        return;
    }
    streaks_free(&inspector->gaps);
    streaks_free(&inspector->overlaps);
    ghosts_free(&inspector->ghosts);
    hulls_free(&inspector->hulls);
    part_names_free(&inspector->names);
    mj_deleteData(inspector->setting.scratch);
    free(inspector->frames);
    free(inspector);
}

/* The engine lists one pair's contacts together. */
static struct touch read_touch(const mjData *data, int first) {
    const mjContact *contacts = data->contact + first;
    struct touch touch = {
        .a = contacts->geom[0],
        .b = contacts->geom[1],
        .dist_m = INFINITY,
        .in_gap = true,
        .contacts = contacts,
    };
    for (; first + touch.count < data->ncon; touch.count++) {
        const mjContact *contact = &contacts[touch.count];
        if (contact->geom[0] != touch.a || contact->geom[1] != touch.b) {
            break;
        }
        touch.dist_m = fmin(touch.dist_m, contact->dist);
        touch.active |= contact->efc_address >= 0;
        touch.in_gap &= contact->exclude == 1;
    }
    return touch;
}

struct visit {
    struct inspector *inspector;
    uint32_t world;
    const mjData *data;
    struct ledger *ledger;
};

static void observe(void *context) {
    const struct visit *visit = context;
    struct inspector *inspector = visit->inspector;
    struct setting *setting = &inspector->setting;
    const mjData *data = visit->data;
    uint64_t frame = inspector->frames[visit->world]++;
    for (int i = 0; i < data->ncon;) {
        struct touch touch = read_touch(data, i);
        touch.world = visit->world;
        touch.frame = frame;
        i += touch.count;
        if (touch.a >= 0 && touch.b >= 0) {
            gaps_observe(&inspector->gaps, setting, &touch);
            overlaps_observe(&inspector->overlaps, setting, &touch);
            hulls_observe(&inspector->hulls, setting, data, &touch);
        }
    }
    streaks_carry_sleepers(&inspector->overlaps, setting->model, data, visit->world, frame);
    ghosts_observe(&inspector->ghosts, setting, visit->world, frame, data);
}

void inspector_observe(struct inspector *inspector, uint32_t world, const mjData *data) {
    if (!inspector->trouble.code && !inspector->setting.failed) {
        struct visit visit = {.inspector = inspector, .world = world, .data = data};
        engine_guard(observe, &visit, &inspector->trouble);
    }
}

static void report(void *context) {
    const struct visit *visit = context;
    struct inspector *inspector = visit->inspector;
    explicit_pairs_report(visit->ledger);
    gaps_report(&inspector->gaps, inspector->frames, visit->ledger);
    ghosts_report(&inspector->ghosts, visit->ledger);
    /* After an error the scratch data's stack is in no state to be used. */
    if (!inspector->trouble.code) {
        overlaps_report(&inspector->overlaps, &inspector->setting, inspector->frames,
                        visit->ledger);
    }
    hulls_report(&inspector->hulls, visit->ledger);
}

bool inspector_report(struct inspector *inspector, struct findings *out, struct error *error) {
    struct ledger ledger = {.model = inspector->setting.model, .names = &inspector->names};
    /*
     * An error here is a model with too little memory to collide anything, which the run itself
     * reports. What was found before it still stands.
     */
    engine_guard(report, &(struct visit){.inspector = inspector, .ledger = &ledger},
                 &inspector->trouble);
    return (ledger_close(&ledger, out) && !inspector->setting.failed) || error_no_memory(error);
}
