/* What the device needs of the policy and the shapes, so that it repeats no rule. */
#include "client/private_api.h"
#include "collect/collector.h"
#include "collect/screen/screen.h"
#include "geometry/convex/convex.h"

#include <math.h>

/* A threshold must not rise on its way to the device. */
static float rounded_down(double value) {
    float rounded = (float)value;
    return rounded > value ? nextafterf(rounded, -INFINITY) : rounded;
}

static void put_vec(float out[3], struct vec value) {
    for (int axis = 0; axis < 3; axis++) {
        out[axis] = (float)vec_at(value, axis);
    }
}

static int32_t find_role(const struct collector *collector, uint32_t geom) {
    const struct model_cache *cache = collector->cache;
    size_t worlds = larger(cache->model.geom_contype.worlds, cache->model.geom_conaffinity.worlds);
    for (uint32_t world = 0; world == 0 || world < worlds; world++) {
        if (model_cache_geom_collides(cache, world, geom)) {
            return cache->filter.geoms[geom].moves ? SCREEN_ROLE_MOVING : SCREEN_ROLE_FIXED;
        }
    }
    return SCREEN_ROLE_NONE;
}

static void describe_hull(const struct shape *shape, struct screen_geom *out, struct buf *numbers) {
    struct convex hull = convex_of_shape(shape, &POSE_IDENTITY, 0);
    struct vec low = vec_all(INFINITY);
    struct vec high = vec_all(-INFINITY);
    for (uint32_t i = 0; i < hull.point_count; i++) {
        float point[3];
        put_vec(point, hull.points[i]);
        buf_put(numbers, point, sizeof point);
        low = vec_min(low, hull.points[i]);
        high = vec_max(high, hull.points[i]);
    }
    out->count = (int32_t)hull.point_count;
    put_vec(out->middle, hull.centre);
    put_vec(out->extent, vec_scale(vec_sub(high, low), 0.5));
}

static void describe_heightfield(const struct heightfield *field, struct screen_geom *out,
                                 struct buf *numbers) {
    buf_put(numbers, field->heights, (size_t)field->rows * field->columns * sizeof(float));
    out->count = (int32_t)field->rows;
    out->columns = (int32_t)field->columns;
    put_vec(out->extent, vec_of(field->size));
}

static struct screen_geom describe_geom(const struct collector *collector, uint32_t geom,
                                        struct buf *numbers) {
    const struct model_cache *cache = collector->cache;
    const struct shape *shape = &collector->shape_set.shapes[geom];
    const struct collision_geom *filtered = &cache->filter.geoms[geom];
    struct screen_geom out = {
        .kind = (int32_t)shape->kind,
        .inner = (float)shape->inner_m,
        .swing = (float)shape->swing_m,
        .outer = (float)shape->outer_m,
        .role = find_role(collector, geom),
        .row = -1,
        .body = (int32_t)filtered->body,
        .root = (int32_t)cache->bodies[filtered->body].root,
        .weld = (int32_t)filtered->weld,
        .asset = (int32_t)array_integer_or(&cache->model.geom_dataid, 0, geom, -1),
        .has_gap_pair = cache->pairs_have_gap_bands && filtered->in_pair,
        .half_thickness = rounded_down(collector->needs.half_thickness_m[geom]),
        .first = (int32_t)(numbers->size / sizeof(float)),
    };
    put_vec(out.half, vec_of(shape->size));
    if (shape->mesh) {
        describe_hull(shape, &out, numbers);
    } else if (shape->heightfield) {
        describe_heightfield(shape->heightfield, &out, numbers);
    }
    return out;
}

static void put_pairs(const struct collector *collector, uint32_t a, struct buf *pairs) {
    const struct model_cache *cache = collector->cache;
    const struct parts *parts = judge_parts(client_judge(collector->run));
    const struct contact_needs *needs = &collector->needs;
    struct collision_switches switches = model_cache_switches(cache, 0);
    for (uint32_t b = 0; b < cache->geom_count; b++) {
        double half_m = smaller(needs->half_thickness_m[a], needs->half_thickness_m[b]);
        double detailed_m = smaller(half_m, needs->smallest_limit_m);
        struct screen_pair pair = {
            .quiet = rounded_down(smaller(parts_quiet_depth_m(parts, a, b, NAN), detailed_m)),
            .collides = a != b && collision_allowed(&cache->filter, &switches, a, b),
        };
        buf_put(pairs, &pair, sizeof pair);
    }
}

/* Of what the plan takes from world 0, and the device cannot work out for another. */
static uint64_t hash_kinds(const struct model_arrays *model, uint32_t world) {
    const struct array *arrays[] = {&model->geom_type, &model->geom_dataid, &model->geom_contype,
                                    &model->geom_conaffinity};
    uint64_t hash = 1;
    for (size_t i = 0; i < COUNT_OF(arrays); i++) {
        if (arrays[i]->worlds > 1) {
            hash = array_hash(arrays[i], world, hash);
        }
    }
    return hash;
}

/* A fit, a sleeping pair and an outgrown geom each have a state that every step advances. */
static bool needs_every_step(const struct collector *collector) {
    int64_t enabled = array_integer_or(&collector->cache->model.enableflags, 0, 0, 0);
    return collector->policy->fit_count > 0 || enabled & collector->engine.enable_sleep ||
           collector->shape_set.outgrown_count > 0;
}

bool screen_plan(struct collector *collector, struct screen_plan *plan, struct error *error) {
    int32_t rows = 0;
    for (uint32_t geom = 0; geom < collector->cache->geom_count; geom++) {
        struct screen_geom described = describe_geom(collector, geom, &plan->numbers);
        if (described.role == SCREEN_ROLE_MOVING) {
            described.row = rows++;
            put_pairs(collector, geom, &plan->pairs);
        }
        buf_put(&plan->geoms, &described, sizeof described);
    }
    const struct model_arrays *model = &collector->cache->model;
    uint64_t usual = hash_kinds(model, 0);
    for (uint32_t world = 0; world < collector->world_count; world++) {
        int32_t unscreened = needs_every_step(collector) || hash_kinds(model, world) != usual;
        buf_put(&plan->unscreened, &unscreened, sizeof unscreened);
    }
    plan->raises_fast = collector->needs.fast_dt_s > 0;
    if (plan->geoms.failed || plan->pairs.failed || plan->numbers.failed ||
        plan->unscreened.failed) {
        return error_no_memory(error);
    }
    return true;
}

uint64_t screen_plan_fingerprint(const struct collector *collector) {
    const struct model_cache *cache = collector->cache;
    uint64_t hash = array_hash(&cache->model.disableflags, 0, needs_every_step(collector));
    for (uint32_t geom = 0; geom < cache->geom_count; geom++) {
        const simhealth_part *part = &collector->declared.parts[geom];
        double limits[] = {part->thickness_m, part->soft_m};
        struct array view = {limits, ARRAY_F64, .columns = 2, .rows = 1,
                             .row_stride = sizeof limits};
        hash = array_hash(&view, 0, hash);
    }
    return hash;
}
