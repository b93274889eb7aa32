/*
 * How wrong the constraint forces are, in steps where the solver stopped at its cap. One hard step
 * does little harm, so the amount is the mean over the latest samples.
 */
#include "collect/gauges/gauge_list.h"
#include "collect/gauges/pgs_error.h"

#include <stdlib.h>

#define SAMPLE_PERIOD_S 0.02
#define SAMPLES 16
/* Forces that would accelerate a tree by less than this are too small to be wrong. */
#define NEGLIGIBLE_M_S2 0.01
/* The share by which our mass matrix may differ from the solver's. */
#define MASS_TOLERANCE 0.05

struct solver_gauge {
    struct trees trees;
    float (*errors)[SAMPLES]; /* for each tree, and then for the whole world under PGS */
    uint32_t samples_left;    /* until all of those are 0 again */
    struct buf scratch;
};

static bool open_solver(void *state, const struct gauge_step *step) {
    struct solver_gauge *gauge = state;
    if (!trees_open(&gauge->trees, step)) {
        return false;
    }
    gauge->errors = calloc(gauge->trees.count + 1, sizeof *gauge->errors);
    return gauge->errors != NULL;
}

static void close_solver(void *state) {
    struct solver_gauge *gauge = state;
    trees_close(&gauge->trees);
    free(gauge->errors);
    buf_free(&gauge->scratch);
}

static void restart_solver(void *state, const struct gauge_step *step) {
    (void)step;
    struct solver_gauge *gauge = state;
    if (gauge->samples_left > 0) {
        memset(gauge->errors, 0, (gauge->trees.count + 1) * sizeof *gauge->errors);
        gauge->samples_left = 0;
    }
}

/* The no-slip pass adds to the count, and leaves no trace of the main solver's error. */
static bool stopped_at_cap(const struct gauge_step *step) {
    const struct array *counts = &step->data->solver_niter;
    int32_t cap = *integers_of(&step->model->iterations);
    int32_t most = 0;
    for (size_t island = 0; island < counts->rows; island++) {
        most = larger(most, integers_of(counts)[island]);
    }
    return most >= cap && *integers_of(&step->model->noslip_iterations) == 0;
}

/*
 * Newton and CG take the forces from their guess at the acceleration, so the two agree only at the
 * solution. Each dof counts by how easily it moves, which makes newtons and torques comparable.
 */
static double imbalance_ratio(const struct trees *trees, const struct tree *tree,
                              const struct gauge_step *step, const double *qacc) {
    const struct data_arrays *data = step->data;
    if (array_integer_or(&data->body_awake, 0, tree->bodies.first, ENGINE_AWAKE) == ENGINE_ASLEEP) {
        return 0;
    }
    const double *weights = reals_of(&step->model->dof_invweight0);
    const double *smooth = reals_of(&data->qfrc_smooth);
    const double *given = reals_of(&data->qfrc_constraint);
    const double *inertial = trees_mass_times(trees, tree, step, qacc);
    double error2 = 0, needed2 = 0, given2 = 0, smooth2 = 0;
    for (uint32_t dof = tree->dofs.first; dof < tree->dofs.end; dof++) {
        double needed = inertial[dof] - smooth[dof];
        error2 += weights[dof] * (given[dof] - needed) * (given[dof] - needed);
        needed2 += weights[dof] * needed * needed;
        given2 += weights[dof] * given[dof] * given[dof];
        smooth2 += weights[dof] * smooth[dof] * smooth[dof];
    }
    double least2 = tree_mass_kg(tree, step) * NEGLIGIBLE_M_S2 * NEGLIGIBLE_M_S2;
    double ratio = sqrt(error2 / larger(larger(needed2, given2), larger(smooth2, least2)));
    if (!(ratio > MASS_TOLERANCE)) {
        return 0;
    }
    /* A tendon's armature, or a stiffness taken implicitly, gives the solver another matrix. */
    inertial = trees_mass_times(trees, tree, step, reals_of(&data->qacc_smooth));
    double mismatch2 = 0;
    for (uint32_t dof = tree->dofs.first; dof < tree->dofs.end; dof++) {
        mismatch2 += weights[dof] * (inertial[dof] - smooth[dof]) * (inertial[dof] - smooth[dof]);
    }
    return mismatch2 <= MASS_TOLERANCE * MASS_TOLERANCE * smooth2 ? ratio : 0;
}

/* After an RK4 step the solver's last answer may be only in the warm start; else it is in qacc. */
static double primal_error_ratio(const struct trees *trees, const struct tree *tree,
                                 const struct gauge_step *step) {
    const double *qacc = reals_of(&step->data->qacc);
    const double *warm = reals_of(&step->bound->state_arrays.qacc_warmstart);
    double ratio = imbalance_ratio(trees, tree, step, qacc);
    if (ratio > 0 && qacc[tree->dofs.first] != warm[tree->dofs.first]) {
        ratio = smaller(ratio, imbalance_ratio(trees, tree, step, warm));
    }
    return ratio;
}

static void add_sample(struct solver_gauge *gauge, const struct gauge_step *step, uint32_t slot,
                       bool is_cut_off) {
    bool is_pgs = *integers_of(&step->model->solver) == ENGINE_SOLVER_PGS;
    for (uint32_t i = 0; i <= gauge->trees.count; i++) {
        const struct tree *tree = i < gauge->trees.count ? &gauge->trees.items[i] : NULL;
        double error = 0;
        if (is_cut_off && tree && !is_pgs) {
            error = primal_error_ratio(&gauge->trees, tree, step);
        } else if (is_cut_off && !tree && is_pgs) {
            error = pgs_error_ratio(step, &gauge->scratch);
        }
        gauge->errors[i][slot] = (float)smaller(error, 1);
        if (error == 0) {
            continue;
        }
        gauge->samples_left = SAMPLES;
        double sum = 0;
        for (int sample = 0; sample < SAMPLES; sample++) {
            sum += gauge->errors[i][sample];
        }
        gauge_report(step, MEASURE_SOLVER_ERROR_RATIO, PART_BODY,
                     tree ? tree->bodies.first : GAUGE_NO_ID, GAUGE_NO_ID, sum / SAMPLES, 0);
    }
}

static uint32_t read_solver(void *state, const struct gauge_step *step) {
    struct solver_gauge *gauge = state;
    /* A solver that is cut off often alternates between two answers, so the period is odd. */
    uint32_t period = gauge_steps_in(step, SAMPLE_PERIOD_S) | 1;
    uint64_t tick = gauge_tick(step);
    uint32_t late = (uint32_t)(tick % period);
    bool is_cut_off = stopped_at_cap(step);
    if (late == 0 && (is_cut_off || gauge->samples_left > 0)) {
        gauge->samples_left -= gauge->samples_left > 0;
        add_sample(gauge, step, (uint32_t)(tick / period % SAMPLES), is_cut_off);
    }
    return period - late;
}

const struct gauge solver_gauge = {.flags = SIMHEALTH_SOLVER_CUTOFF,
                                   .state_size = sizeof(struct solver_gauge),
                                   .look_back_s = 0.4,
                                   .open = open_solver,
                                   .restart = restart_solver,
                                   .read = read_solver,
                                   .close = close_solver};
