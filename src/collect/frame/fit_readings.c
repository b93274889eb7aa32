#include "collect/frame/fit_readings.h"

#include "engines/described/rotation.h"

#include <assert.h>

static_assert(POLICY_MAX_FITS <= 64, "each fit has a bit in a uint64_t");

/* The share of the fit's engagement from which a peg counts as seated. */
#define SEATED_SHARE 0.9

bool fit_readings_init(struct fit_readings *fits, const struct policy *policy,
                       const struct parts *parts, const uint32_t *indices, uint32_t count,
                       struct error *error) {
    fits->policy = policy;
    fits->roles = calloc(count + 1, sizeof *fits->roles);
    if (!fits->roles) {
        return error_no_memory(error);
    }
    for (uint32_t part = 0; part < count; part++) {
        uint32_t index = indices ? indices[part] : part;
        for (uint32_t fit = 0; fit < policy->fit_count; fit++) {
            fits->roles[part].peg |= (uint64_t)parts_in_peg(parts, index, fit) << fit;
            fits->roles[part].bore |= (uint64_t)parts_in_bore(parts, index, fit) << fit;
            /* It would be measured against itself, and never lean. */
            if (fits->roles[part].peg & fits->roles[part].bore) {
                return error_set(error, ERROR_BAD_POLICY,
                                 "fit \"%.100s\": the part \"%.100s\" matches both peg and bore",
                                 policy->fits[fit].name, parts_at(parts, index)->name);
            }
        }
    }
    return true;
}

void fit_readings_free(struct fit_readings *fits) {
    free(fits->roles);
}

/* The world's +x, or +y for an axis within 45° of x, made perpendicular to the axis. */
static struct vec zero_direction(struct vec axis) {
    struct vec reference = vec_axis(fabs(axis.x) >= M_SQRT1_2);
    return vec_unit(vec_add_scaled(reference, axis, -vec_dot(reference, axis)));
}

static struct vec across_direction(struct vec axis, size_t index) {
    double angle = M_PI * (double)index / OUTLINE_DIRECTIONS;
    struct vec zero = zero_direction(axis);
    return vec_add_scaled(vec_scale(zero, cos(angle)), vec_cross(axis, zero), sin(angle));
}

/* Grows `range` to hold the shape's extent along a direction in the frame of `origin`. */
static void extend_range(const struct shape *shape, const struct pose *pose,
                         const struct pose *origin, struct vec direction, double range[2]) {
    struct vec x = mat_to_world(origin->mat, direction);
    struct vec y = zero_direction(x);
    struct pose frame = pose_of(vec_of(origin->pos), x, y, vec_cross(x, y));
    struct pose local = pose_in_frame(&frame, pose);
    double low[3] = {range[0], INFINITY, INFINITY};
    double high[3] = {range[1], -INFINITY, -INFINITY};
    shape_extend_box(shape, &local, low, high);
    range[0] = low[0];
    range[1] = high[0];
}

static void start_outline(const struct snapshot *snapshot, uint32_t geom, const double body_axis[3],
                          struct outline *outline) {
    double in_body[9];
    rotation_from_quats(&snapshot->cache->model.geom_quat, snapshot->world, geom, in_body);
    outline->geom = geom;
    outline->axis = vec_unit(mat_to_local(in_body, vec_of(body_axis)));
    outline->along[0] = INFINITY;
    outline->along[1] = -INFINITY;
    for (size_t i = 0; i < OUTLINE_DIRECTIONS; i++) {
        outline->directions[i] = across_direction(outline->axis, i);
        outline->across[i][0] = INFINITY;
        outline->across[i][1] = -INFINITY;
    }
}

/* Of the fit's peg, or else of its bore. False if that has no geom that collides. */
static bool measure_outline(const struct fit_readings *fits, const struct snapshot *snapshot,
                            uint32_t fit, bool peg, struct outline *outline) {
    const struct fit *declared = &fits->policy->fits[fit];
    bool found = false;
    for (uint32_t geom = 0; geom < snapshot->cache->geom_count; geom++) {
        uint64_t roles = peg ? fits->roles[geom].peg : fits->roles[geom].bore;
        if (!(roles >> fit & 1) ||
            !model_cache_geom_collides(snapshot->cache, snapshot->world, geom)) {
            continue;
        }
        if (!found) {
            start_outline(snapshot, geom, peg ? declared->peg_axis : declared->axis, outline);
            found = true;
        }
        const struct shape *shape = &snapshot->shapes[geom];
        struct pose origin = poses_get(&snapshot->poses, outline->geom);
        struct pose pose = poses_get(&snapshot->poses, geom);
        extend_range(shape, &pose, &origin, outline->axis, outline->along);
        for (size_t i = 0; i < OUTLINE_DIRECTIONS; i++) {
            extend_range(shape, &pose, &origin, outline->directions[i], outline->across[i]);
        }
    }
    return found;
}

void fit_gauges_measure(const struct fit_readings *fits, const struct snapshot *snapshot,
                        struct fit_gauge *gauges) {
    for (uint32_t fit = 0; fit < fits->policy->fit_count; fit++) {
        bool has_peg = measure_outline(fits, snapshot, fit, true, &gauges[fit].peg);
        bool has_bore = measure_outline(fits, snapshot, fit, false, &gauges[fit].bore);
        gauges[fit].usable = has_peg && has_bore;
    }
}

/* The point of the outline's centre line that is `along` its axis. */
static struct vec centre_line(const struct outline *outline, double along) {
    struct vec point = vec_scale(outline->axis, along);
    for (size_t i = 0; i < OUTLINE_DIRECTIONS; i += OUTLINE_DIRECTIONS / 2) {
        double middle = (outline->across[i][0] + outline->across[i][1]) / 2;
        point = vec_add_scaled(point, outline->directions[i], middle);
    }
    return point;
}

static bool is_within(const struct outline *outline, struct vec point) {
    for (size_t i = 0; i < OUTLINE_DIRECTIONS; i++) {
        double across = vec_dot(point, outline->directions[i]);
        if (!(across > outline->across[i][0] && across < outline->across[i][1])) {
            return false;
        }
    }
    return true;
}

/*
 * How much of the bore's length the peg fills, from whichever end it came; 0 if it is beside the
 * bore. `tip_m` is how far a leaning peg's rim reaches past the end of its centre line.
 */
static double engaged_m(const struct fit_gauge *gauge, const struct pose *peg,
                        const struct pose *bore, double tip_m) {
    struct vec ends[2];
    double along[2];
    for (size_t i = 0; i < 2; i++) {
        struct vec end = centre_line(&gauge->peg, gauge->peg.along[i]);
        ends[i] = pose_to_local(bore, pose_to_world(peg, end));
        along[i] = vec_dot(ends[i], gauge->bore.axis);
    }
    double low = larger(smaller(along[0], along[1]) - tip_m, gauge->bore.along[0]);
    double high = smaller(larger(along[0], along[1]) + tip_m, gauge->bore.along[1]);
    double share = ((low + high) / 2 - along[0]) / (along[1] - along[0]);
    struct vec middle = vec_add_scaled(ends[0], vec_sub(ends[1], ends[0]), share);
    return is_within(&gauge->bore, middle) ? high - low : 0;
}

/* False if the peg is not seated. */
static bool read_fit(const struct fit *fit, const struct fit_gauge *gauge,
                     const struct snapshot *snapshot, simhealth_fit_reading *out) {
    struct pose peg = poses_get(&snapshot->poses, gauge->peg.geom);
    struct pose bore = poses_get(&snapshot->poses, gauge->bore.geom);
    struct vec axis = vec_unit(mat_to_world(bore.mat, gauge->bore.axis));
    struct vec leaning = vec_unit(mat_to_world(peg.mat, gauge->peg.axis));
    if (vec_dot(leaning, axis) < 0) {
        leaning = vec_scale(leaning, -1);
    }
    double sine = vec_length(vec_cross(leaning, axis));
    double engagement_m = engaged_m(gauge, &peg, &bore, sine * fit->peg_diameter_m / 2);
    if (!(engagement_m >= SEATED_SHARE * fit->engagement_m)) {
        return false;
    }
    struct vec zero = zero_direction(axis);
    *out = (simhealth_fit_reading){
        .name = fit->name,
        .lean_rad = atan2(sine, vec_dot(leaning, axis)),
        .direction_rad = atan2(vec_dot(leaning, vec_cross(axis, zero)), vec_dot(leaning, zero)),
        .axis = {axis.x, axis.y, axis.z},
        /* A peg that is not yet all the way in may lean further. */
        .engagement_m = smaller(engagement_m, fit->engagement_m),
    };
    return true;
}

void fit_readings_take(struct fit_readings *fits, const struct snapshot *snapshot,
                       const struct fit_gauge *gauges) {
    fits->count = 0;
    fits->seated = 0;
    for (uint32_t i = 0; i < fits->policy->fit_count; i++) {
        if (gauges[i].usable &&
            read_fit(&fits->policy->fits[i], &gauges[i], snapshot, &fits->items[fits->count])) {
            fits->count++;
            fits->seated |= (uint64_t)1 << i;
        }
    }
}
