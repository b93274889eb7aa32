/*
 * The rules for a peg in a bore, which raise FIT_WARN and FIT_FAIL: how far the peg leans, and how
 * much of that is penetration of the wall. docs/fits.md explains the measures.
 */
#include "health/judge/check.h"

#include <assert.h>
#include <stdlib.h>

/* A contact is with the wall if its normal is more than 45 degrees from the axis. */
#define COS_45_DEGREES 0.70710678118654757
/* A patch is the wall contacts whose normals are within 27 degrees of its deepest one's. */
#define COS_27_DEGREES 0.89100652418836790
/* A sphere has room for far fewer directions than this that are all 27 degrees apart. */
#define MAX_PATCHES 128

struct wall_contact {
    uint32_t index;
    double depth_m;
    double normal[3]; /* from peg to bore */
    double along_m;   /* its position along the axis, or NaN */
};

struct gathered_patch {
    const struct wall_contact *deepest;
    uint32_t rows;
    double total_depth_m;
};

double fit_allowed_lean_rad(const struct fit *fit, double engagement_m) {
    double diagonal_m = hypot(engagement_m, fit->peg_diameter_m);
    double lean_rad =
        asin(fit->bore_diameter_m / diagonal_m) - atan2(fit->peg_diameter_m, engagement_m);
    return engagement_m > 0 && lean_rad > 0 ? lean_rad : NAN;
}

/* Forgets the latest check, as when a frame has no reading for the fit. */
static void unseat(struct fit_state *state) {
    state->allowed_lean_rad = state->lean_ratio = state->direction_rad = NAN;
    state->wall_penetration_m = state->wall_ratio = state->one_row_ratio = NAN;
    state->leaning = false;
    state->since_ns = 0;
    state->opposed_rows = state->patch_count = 0;
}

void fit_state_clear(struct fit_state *state) {
    state->peak_lean_ratio = state->peak_wall_penetration_m = NAN;
    state->row_switches = 0;
    unseat(state);
}

static int compare_deepest_first(const void *a, const void *b) {
    const struct wall_contact *first = a;
    const struct wall_contact *second = b;
    if (first->depth_m != second->depth_m) {
        return first->depth_m > second->depth_m ? -1 : 1;
    }
    return first->index < second->index ? -1 : 1;
}

/* `walls` has room for every contact. Returns the count, deepest first. */
static size_t find_wall_contacts(const struct check *check, uint32_t fit, const double axis[3],
                                 struct wall_contact *walls) {
    const struct parts *parts = &check->judge->parts;
    const struct frame *frame = check->frame;
    const uint8_t *details = frame->details;
    size_t count = 0;
    for (uint32_t i = 0; i < frame->contact_count; i++) {
        struct contact contact;
        details = contact_unpack(frame_record(frame, i), details, &contact);
        bool forward = parts_in_peg(parts, contact.a, fit) && parts_in_bore(parts, contact.b, fit);
        bool backward = parts_in_peg(parts, contact.b, fit) && parts_in_bore(parts, contact.a, fit);
        struct wall_contact *wall = &walls[count];
        bool overlaps = contact.dist_m < 0 && isfinite(contact.dist_m);
        if (!(forward || backward) || !overlaps || !(contact.fields & CONTACT_NORMAL)) {
            continue;
        }
        if (direction_of(contact.normal, forward ? 1 : -1, wall->normal) &&
            fabs(dot(wall->normal, axis)) < COS_45_DEGREES) {
            wall->index = i;
            wall->depth_m = -contact.dist_m;
            wall->along_m = contact.fields & CONTACT_POS ? dot(contact.pos_m, axis) : NAN;
            count++;
        }
    }
    qsort(walls, count, sizeof *walls, compare_deepest_first);
    return count;
}

static size_t gather_patches(const struct wall_contact *walls, size_t wall_count,
                             struct gathered_patch patches[MAX_PATCHES]) {
    size_t count = 0;
    for (const struct wall_contact *wall = walls; wall < walls + wall_count; wall++) {
        size_t at = 0;
        while (at < count && dot(patches[at].deepest->normal, wall->normal) < COS_27_DEGREES) {
            at++;
        }
        if (at == MAX_PATCHES) {
            continue;
        }
        if (at == count) {
            patches[count++] = (struct gathered_patch){.deepest = wall};
        }
        patches[at].rows++;
        patches[at].total_depth_m += wall->depth_m;
    }
    return count;
}

static double mean_depth_m(const struct gathered_patch *patch) {
    return patch->total_depth_m / patch->rows;
}

static void measure_patches(struct fit_state *state, const struct wall_contact *walls,
                            size_t wall_count) {
    assert(state->patch_count == 0);
    struct gathered_patch patches[MAX_PATCHES];
    size_t count = gather_patches(walls, wall_count, patches);
    const struct gathered_patch *opposed = NULL;
    for (size_t i = 0; i < count; i++) {
        if (i < FIT_PATCHES_SHOWN) {
            state->patches[state->patch_count++] = (struct patch){
                patches[i].rows, patches[i].deepest->depth_m, mean_depth_m(&patches[i])};
        }
        if (!opposed && dot(patches[0].deepest->normal, patches[i].deepest->normal) < 0) {
            opposed = &patches[i];
        }
    }
    if (!opposed) {
        return;
    }
    state->opposed_rows = patches[0].rows + opposed->rows;
    double span_m = fabs(patches[0].deepest->along_m - opposed->deepest->along_m);
    if (span_m > 0) {
        double deepest_m = patches[0].deepest->depth_m + opposed->deepest->depth_m;
        double mean_m = mean_depth_m(&patches[0]) + mean_depth_m(opposed);
        state->wall_ratio = 1 + deepest_m / span_m / state->allowed_lean_rad;
        state->one_row_ratio = 1 + mean_m / span_m / state->allowed_lean_rad;
    }
}

static void raise_fit_flags(struct check *check, uint32_t index, const struct fit_state *state,
                            struct overlap wall) {
    const struct policy *policy = check->judge->policy;
    const struct fit *fit = &policy->fits[index];
    if (state->lean_ratio > fit->warn_ratio || state->wall_penetration_m > fit->wall_m) {
        check_hit(check, FLAG_FIT_WARN, wall.pair, wall.depth_m);
    }
    if (!state->leaning || check->t_ns - state->since_ns < nanoseconds_of(policy->dwell_s)) {
        return;
    }
    if (check_hit(check, FLAG_FIT_FAIL, wall.pair, wall.depth_m)) {
        check->hits[FLAG_FIT_FAIL] = (struct hit){.overlap = wall,
                                                  .rule = RULE_LEAN,
                                                  .dwell = {state->since_ns, 0},
                                                  .fit = (int32_t)index,
                                                  .lean_ratio = state->lean_ratio};
    }
}

static void check_reading(struct check *check, const struct fit_reading *reading) {
    const struct fit *fit = &check->judge->policy->fits[reading->fit];
    struct fit_state *state = &check->judge->scratch.fits[reading->fit];
    double allowed_rad =
        fit_allowed_lean_rad(fit, given_or(reading->engagement_m, fit->engagement_m));
    if (!isfinite(reading->lean_rad / allowed_rad)) {
        return;
    }
    double axis[3];
    if (!direction_of(reading->axis, 1, axis) && !direction_of(fit->axis, 1, axis)) {
        return;
    }
    struct wall_contact *walls = (struct wall_contact *)check->judge->scratch.walls.data;
    size_t wall_count = find_wall_contacts(check, reading->fit, axis, walls);

    struct overlap deepest = {NO_PAIR, NAN, NAN, NAN, NAN};
    if (wall_count) {
        deepest = check_overlap_at(check, walls[0].index);
    }
    const struct fit_state *before = check->before ? &check->before->fits[reading->fit] : NULL;

    state->allowed_lean_rad = allowed_rad;
    state->lean_ratio = reading->lean_rad / allowed_rad;
    state->direction_rad = reading->direction_rad;
    state->wall_penetration_m = given_or(deepest.depth_m, 0);
    /* fmax, since a peak is NaN until the first reading. */
    state->peak_lean_ratio = fmax(state->peak_lean_ratio, state->lean_ratio);
    state->peak_wall_penetration_m =
        fmax(state->peak_wall_penetration_m, state->wall_penetration_m);
    state->leaning = state->lean_ratio > fit->fail_ratio;
    if (state->leaning) {
        state->since_ns = before && before->leaning ? before->since_ns : check->t_ns;
    }
    measure_patches(state, walls, wall_count);
    state->row_switches += before && before->opposed_rows && state->opposed_rows &&
                           before->opposed_rows != state->opposed_rows;
    raise_fit_flags(check, reading->fit, state, deepest);
}

bool check_fits(struct check *check, struct error *error) {
    const struct frame *frame = check->frame;
    struct judge *judge = check->judge;
    if (frame->fit_count && !buf_try_reserve(&judge->scratch.walls,
                                             frame->contact_count * sizeof(struct wall_contact))) {
        return error_no_memory(error);
    }
    for (uint32_t i = 0; i < judge->policy->fit_count; i++) {
        struct fit_state *state = &judge->scratch.fits[i];
        if (check->before) {
            assert(i < check->before->fit_count);
            *state = check->before->fits[i];
            unseat(state);
        } else {
            fit_state_clear(state);
        }
    }
    uint64_t read_fits = 0;
    for (uint32_t i = 0; i < frame->fit_count; i++) {
        if (!validate_fit_reading(judge->policy, &frame->fits[i], &read_fits, error)) {
            return error_context(error, "fits[%u]", i);
        }
        check_reading(check, &frame->fits[i]);
    }
    return true;
}
