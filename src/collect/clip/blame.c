/* Which of a clip's parts are at fault. A flag may name geoms, a fit, or a joint or the like. */
#include "client/private_api.h"
#include "collect/clip/draft.h"
#include "collect/gauges/subjects.h"

#include <math.h>

#define FIT_FLAGS (FLAG_BIT(FLAG_FIT_WARN) | FLAG_BIT(FLAG_FIT_FAIL))
/* mjTRN_JOINT and mjTRN_JOINTINPARENT. */
#define LAST_JOINT_TRANSMISSION 1

static const struct model_cache *cache_of(const struct clip_draft *draft) {
    return draft->frame.world->cache;
}

/* The world's own geoms are never at fault for what is joined to it. */
static bool blame_weld_group(struct clip_draft *draft, int64_t body, enum clip_side side) {
    const struct model_cache *cache = cache_of(draft);
    int64_t weld = array_integer_or(&cache->model.body_weldid, 0, body, 0);
    bool found = false;
    for (uint32_t i = 0; i < draft->clip.part_count; i++) {
        uint32_t geom = draft_model_part(draft, i);
        if (geom >= cache->geom_count) {
            continue;
        }
        const struct collision_geom *facts = &cache->filter.geoms[geom];
        if (facts->body == body ? body != 0 : facts->weld == weld && weld != 0) {
            draft_parts(draft)[i].side = side;
            found = true;
        }
    }
    return found;
}

/* A body with nothing to show is stood in for by the first under it that has something. */
static void blame_body(struct clip_draft *draft, int64_t body, enum clip_side side) {
    const struct array *parents = &cache_of(draft)->model.body_parentid;
    int64_t next = body;
    while (body > 0 && !blame_weld_group(draft, next, side)) {
        next++;
        if (array_integer_or(parents, 0, next, -1) < body) {
            return;
        }
    }
}

static void blame_joint(struct clip_draft *draft, int64_t joint, enum clip_side side) {
    blame_body(draft, array_integer_or(&cache_of(draft)->model.jnt_bodyid, 0, joint, 0), side);
}

static void blame_equality(struct clip_draft *draft, int64_t equality) {
    const struct model_arrays *model = &cache_of(draft)->model;
    const struct array *ends[] = {&model->eq_obj1id, &model->eq_obj2id};
    int64_t type = array_integer_or(&model->eq_type, 0, equality, ENGINE_EQUALITY_TENDON);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        enum clip_side side = i == 0 ? CLIP_SIDE_A : CLIP_SIDE_B;
        int64_t id = array_integer_or(ends[i], 0, equality, -1);
        if (type == ENGINE_EQUALITY_JOINT) {
            blame_joint(draft, id, side);
        } else if (array_integer_or(&model->eq_objtype, 0, equality, 0) == ENGINE_OBJECT_SITE) {
            blame_body(draft, array_integer_or(&model->site_bodyid, 0, id, 0), side);
        } else if (type <= ENGINE_EQUALITY_WELD) {
            blame_body(draft, id, side);
        }
    }
}

static void blame_actuator(struct clip_draft *draft, int64_t actuator, enum clip_side side) {
    const struct instance *instance = draft->frame.world->instance;
    if (!instance) {
        return;
    }
    const struct detail_arrays *details = &instance->bound.detail_arrays;
    if (array_integer_or(&details->actuator_trntype, 0, actuator, INT32_MAX) <=
        LAST_JOINT_TRANSMISSION) {
        blame_joint(draft, array_integer_or(&details->actuator_trnid, 0, actuator, -1), side);
    }
}

/* The model's number for one of the run's parts, or -1. */
static int64_t find_in_model(const struct clip_draft *draft, enum part_kind kind, uint32_t part) {
    const struct model_cache *cache = cache_of(draft);
    const size_t counts[PART_KIND_COUNT] = {
        [PART_RIGID] = cache->part_count,
        [PART_JOINT] = cache->model.jnt_type.rows,
        [PART_EQUALITY] = cache->model.eq_type.rows,
        [PART_ACTUATOR] = cache->model.name_actuatoradr.rows,
        [PART_BODY] = cache->body_count,
    };
    for (uint32_t id = 0; id < counts[kind]; id++) {
        uint32_t index;
        if (gauge_find_subject(draft->frame.collector, NULL, kind, id, &index) && index == part) {
            return id;
        }
    }
    return -1;
}

/* Returns the model's part, if it is a shape. */
static int64_t blame(struct clip_draft *draft, uint32_t run_part, enum clip_side side) {
    if (run_part == PART_NONE) {
        return -1;
    }
    const struct parts *parts = judge_parts(client_judge(draft->frame.collector->run));
    enum part_kind kind = part_family(parts_at(parts, run_part)->kind);
    int64_t id = find_in_model(draft, kind, run_part);
    if (kind == PART_JOINT) {
        blame_joint(draft, id, side);
    } else if (kind == PART_EQUALITY) {
        blame_equality(draft, id);
    } else if (kind == PART_ACTUATOR) {
        blame_actuator(draft, id, side);
    } else if (kind == PART_BODY) {
        blame_body(draft, id, side);
    } else if (id >= 0 && draft_clip_part(draft, (uint32_t)id) != PART_NONE) {
        draft_parts(draft)[draft_clip_part(draft, (uint32_t)id)].side = side;
        return id;
    }
    return -1;
}

/* The whole peg and bore of the fit that a part belongs to, or with none of those that are seated.
 */
static void blame_fit(struct clip_draft *draft, int64_t model_part) {
    const struct fit_readings *fits = &draft->frame.collector->fits;
    uint64_t which = fits->seated;
    if (!fits->roles) {
        return;
    }
    if (model_part >= 0) {
        which &= fits->roles[model_part].peg | fits->roles[model_part].bore;
    }
    for (uint32_t i = 0; i < draft->clip.part_count; i++) {
        const struct fit_roles *roles = &fits->roles[draft_model_part(draft, i)];
        if (roles->peg & which) {
            draft_parts(draft)[i].side = CLIP_SIDE_A;
        } else if (roles->bore & which) {
            draft_parts(draft)[i].side = CLIP_SIDE_B;
        }
    }
}

void draft_blame(struct clip_draft *draft, uint32_t due) {
    const struct clip_frame *frame = &draft->frame;
    /* Only this thread changes the worlds, so it may read them without the run's lock. */
    const struct world *world = judge_world(client_judge(frame->collector->run), frame->index);
    enum flag flag = flags_lowest(due);
    struct flagged_pair pair;
    if (due == CLIP_OF_FAILURE) {
        struct world_summary summary = world_summarize(world);
        flag = summary.failure_flag;
        pair = (struct flagged_pair){.a = summary.failure_a, .b = summary.failure_b};
    } else {
        pair = world_seen_pair(world, flag);
    }
    draft->clip.flag = flag_names[flag];
    int64_t model_part = blame(draft, pair.a, CLIP_SIDE_A);
    blame(draft, pair.b, CLIP_SIDE_B);
    if (FLAG_BIT(flag) & FIT_FLAGS) {
        blame_fit(draft, model_part);
    }
}

/* A turn of a radian counts as a metre. It is infinite for a part that was lost. */
static double last_move(const struct clip *clip, size_t pose) {
    const struct clip_pose *to = &clip->steps[clip->step_count - 1].poses[pose];
    const struct clip_pose *from = &clip->steps[larger(clip->step_count, 2U) - 2].poses[pose];
    double agreement =
        to->quat[0] * from->quat[0] + vec_dot(vec_of(to->quat + 1), vec_of(from->quat + 1));
    double move = vec_length(vec_sub(vec_of(to->pos_m), vec_of(from->pos_m))) +
                  2 * sqrt(fabs(1 - agreement * agreement));
    return isnan(move) ? INFINITY : move;
}

void draft_blame_blow_up(struct clip_draft *draft) {
    const struct clip *clip = &draft->clip;
    double most = 0;
    for (size_t i = 0, pose = 0; i < clip->part_count; pose += clip->parts[i++].moves) {
        if (clip->parts[i].side != CLIP_BYSTANDER) {
            return;
        }
        if (clip->parts[i].moves) {
            most = larger(most, last_move(clip, pose));
        }
    }
    for (size_t i = 0, pose = 0; i < clip->part_count; pose += clip->parts[i++].moves) {
        if (most > 1e-6 && clip->parts[i].moves && last_move(clip, pose) >= most / 2) {
            draft_parts(draft)[i].side = CLIP_SIDE_A;
        }
    }
}
