#include "remedy/motion.h"

#include "base/minmax.h"
#include "collect/gauges/sizes.h"
#include "engines/described/rotation.h"

#include <assert.h>
#include <stdlib.h>

/*
 * A run's early part has the transients, in which integrators rightly differ. By its late part, a
 * loss or gain of energy has added up. Each has a share of the run, and a factor by which two
 * totals may differ.
 */
static const struct {
    double share;
    double allowed_factor;
} parts[2] = {{0.75, 1.4}, {0.25, 1.1}};

/* Beside a body's mean speed, this share of it is as good as at rest. */
#define RESTING_SHARE 0.05
/* In widths or radians a second. Anything much slower is as good as at rest. */
#define RESTING_PER_S 0.02
/* A body may end this far from the reference's: shares of its travel, and of its width. */
#define END_SHARE_OF_TRAVEL 0.25
#define END_SHARE_OF_WIDTH 0.1
/* A body as small as the first, such as a cloth's vertex, is judged by the second. */
#define POINT_SIZE_M 1e-4
#define POINT_SCALE_M 0.02

bool motion_init(struct motion *motion, const struct model_arrays *model, double seconds) {
    *motion = (struct motion){.body_count = model->body_weldid.rows, .seconds = seconds};
    motion->bodies = calloc(motion->body_count, sizeof *motion->bodies);
    return motion->bodies != NULL;
}

void motion_free(struct motion *motion) {
    free(motion->bodies);
    *motion = (struct motion){0};
}

void motion_add_step(struct motion *motion, const struct model_arrays *model,
                     const struct data_arrays *data, double t_s, double dt_s) {
    /* The step that spans both parts is shared, so that the parts are as long at any step. */
    double first_s = smaller(larger(parts[0].share * motion->seconds - t_s, 0.0), dt_s);
    double second_s = smaller(larger(motion->seconds - t_s, 0.0), dt_s) - first_s;
    for (size_t body = 1; body < motion->body_count; body++) {
        struct body_motion *moved = &motion->bodies[body];
        double cvel[6];
        array_reals(&data->cvel, 0, body, 6, cvel);
        size_t root = (size_t)array_integer(&model->body_rootid, 0, body, 0);
        moved->end_m = vec_in(&data->xipos, body);
        struct vec arm = vec_sub(moved->end_m, vec_in(&data->subtree_com, root));
        double speed_m_s = vec_length(vec_add(vec_of(cvel + 3), vec_cross(vec_of(cvel), arm)));
        double rate_rad_s = vec_length(vec_of(cvel));
        moved->travel_m[0] += speed_m_s * first_s;
        moved->travel_m[1] += speed_m_s * second_s;
        moved->turn_rad[0] += rate_rad_s * first_s;
        moved->turn_rad[1] += rate_rad_s * second_s;
    }
}

double motion_scale_m(const struct model_arrays *model, int64_t body) {
    double size_m = size_of_body_m(model, body);
    return size_m > POINT_SIZE_M ? size_m : POINT_SCALE_M;
}

struct comparison {
    const struct motion *runs;
    size_t run_count;
    const struct motion *reference;
    uint32_t body;
    struct deviation worst;
};

static void note(struct comparison *comparison, struct deviation deviation) {
    if (isnan(deviation.share)) {
        deviation.share = INFINITY;
    }
    if (deviation.share > comparison->worst.share) {
        comparison->worst = deviation;
        comparison->worst.body = comparison->body;
    }
}

static double total_of(const struct motion *motion, uint32_t body, bool turn, int part) {
    return turn ? motion->bodies[body].turn_rad[part] : motion->bodies[body].travel_m[part];
}

/* By their ratio, so that rest and motion stay far apart however much the motion scatters. */
static void compare_totals(struct comparison *comparison, bool turn, int part, double unit) {
    const struct motion *fine = comparison->reference;
    uint32_t body = comparison->body;
    double whole = total_of(fine, body, turn, 0) + total_of(fine, body, turn, 1);
    double resting =
        parts[part].share * (RESTING_PER_S * unit * fine->seconds + RESTING_SHARE * whole);
    double least = INFINITY;
    double most = 0;
    for (size_t i = 0; i < comparison->run_count; i++) {
        double total = total_of(&comparison->runs[i], body, turn, part) + resting;
        least = smaller(least, total);
        most = larger(most, total);
    }
    /* Only the scatter that the perturbations themselves do not account for is chance. */
    double chance = larger(log(most / least) - 2 * MOTION_PERTURBATION, 0.0);
    double amount = total_of(&comparison->runs[0], body, turn, part);
    double reference = total_of(fine, body, turn, part);
    double apart = fabs(log((amount + resting) / (reference + resting)));
    note(comparison, (struct deviation){
                         .share = apart / (log(parts[part].allowed_factor) + 2 * chance),
                         .what = turn ? "turns" : "travels",
                         .unit = turn ? "rad" : "m",
                         .amount = amount,
                         .reference = reference,
                     });
}

static void compare_ends(struct comparison *comparison, double scale_m) {
    const struct body_motion *own = &comparison->runs[0].bodies[comparison->body];
    const struct body_motion *reference = &comparison->reference->bodies[comparison->body];
    double scatter_m = 0;
    for (size_t i = 1; i < comparison->run_count; i++) {
        struct vec end_m = comparison->runs[i].bodies[comparison->body].end_m;
        scatter_m = larger(scatter_m, vec_length(vec_sub(end_m, own->end_m)));
    }
    double travel_m = reference->travel_m[0] + reference->travel_m[1];
    double allowed_m =
        END_SHARE_OF_TRAVEL * travel_m + END_SHARE_OF_WIDTH * scale_m + 2 * scatter_m;
    double apart_m = vec_length(vec_sub(own->end_m, reference->end_m));
    note(comparison, (struct deviation){.share = apart_m / allowed_m,
                                        .what = "ends",
                                        .unit = "m",
                                        .amount = apart_m,
                                        .reference = NAN});
}

struct deviation motion_deviation(const struct motion *runs, size_t run_count,
                                  const struct motion *reference,
                                  const struct model_arrays *model) {
    assert(run_count > 0 && runs[0].body_count == reference->body_count);
    struct comparison comparison = {.runs = runs, .run_count = run_count, .reference = reference};
    for (comparison.body = 1; comparison.body < reference->body_count; comparison.body++) {
        double scale_m = motion_scale_m(model, comparison.body);
        for (int part = 0; part < 2; part++) {
            compare_totals(&comparison, false, part, scale_m);
            compare_totals(&comparison, true, part, 1);
        }
        compare_ends(&comparison, scale_m);
    }
    return comparison.worst;
}
