#include "collect/gauges/pgs_error.h"

#define MAX_SWEEPS 40
/* A sweep that changes the forces by less than this share of them is the last. */
#define SETTLED_RATIO 1e-3

/* Find the forces f, each within its bounds or cone, that minimise f'(AR)f/2 + f'b. */
struct problem {
    size_t count;
    const int32_t *types;
    const double *friction_loss;
    const double *softness; /* R, which is on AR's diagonal */
    const double *matrix;
    const int32_t *row_sizes; /* these three are NULL if the matrix is dense */
    const int32_t *row_starts;
    const int32_t *columns;
    const double *b;
    const double *engine_forces;

    double *forces;
    double *slopes; /* (AR)f + b */
    double *diagonal;
};

/* NULL unless the address is described, and the array lies within the arena. */
static const void *in_arena(const struct data_arrays *data, const struct array *address,
                            size_t bytes) {
    const struct array *contacts = &data->contact.dist; /* which start it, and have all its room */
    size_t room = contacts->rows * contacts->row_stride;
    size_t offset = (size_t)array_integer_or(address, 0, 0, 0) - (uintptr_t)contacts->data;
    if (offset > room || bytes > room - offset) {
        return NULL;
    }
    return (const char *)contacts->data + offset;
}

static bool find_sparsity(struct problem *problem, const struct data_arrays *data, size_t entries) {
    size_t count = problem->count;
    problem->row_sizes = in_arena(data, &data->efc_AR_rownnz_at, count * sizeof(int32_t));
    problem->row_starts = in_arena(data, &data->efc_AR_rowadr_at, count * sizeof(int32_t));
    problem->columns = in_arena(data, &data->efc_AR_colind_at, entries * sizeof(int32_t));
    if (!problem->row_sizes || !problem->row_starts || !problem->columns) {
        return false;
    }
    for (size_t row = 0; row < count; row++) {
        size_t start = (uint32_t)problem->row_starts[row];
        size_t end = start + (uint32_t)problem->row_sizes[row];
        for (size_t at = start; at < end; at++) {
            if (at >= entries || (uint32_t)problem->columns[at] >= count) {
                return false;
            }
        }
    }
    return true;
}

static bool find_problem(struct problem *problem, const struct data_arrays *data) {
    size_t count = (uint32_t)array_integer_or(&data->nefc, 0, 0, 0);
    size_t entries = (uint32_t)array_integer_or(&data->nA, 0, 0, 0);
    size_t bytes = count * sizeof(double);
    *problem = (struct problem){
        .count = count,
        .types = in_arena(data, &data->efc_type_at, count * sizeof(int32_t)),
        .friction_loss = in_arena(data, &data->efc_frictionloss_at, bytes),
        .softness = in_arena(data, &data->efc_R_at, bytes),
        .matrix = in_arena(data, &data->efc_AR_at, entries * sizeof(double)),
        .b = in_arena(data, &data->efc_b_at, bytes),
        .engine_forces = in_arena(data, &data->efc_force_at, bytes),
    };
    if (count == 0 || !problem->types || !problem->friction_loss || !problem->softness ||
        !problem->matrix || !problem->b || !problem->engine_forces) {
        return false;
    }
    /* A sparse matrix that is full is laid out as a dense one. */
    return entries == count * count || find_sparsity(problem, data, entries);
}

static double entry(const struct problem *problem, size_t row, size_t column) {
    if (!problem->columns) {
        return problem->matrix[row * problem->count + column];
    }
    int32_t start = problem->row_starts[row];
    for (int32_t at = start; at < start + problem->row_sizes[row]; at++) {
        if ((size_t)problem->columns[at] == column) {
            return problem->matrix[at];
        }
    }
    return 0;
}

/* Returns the square of the change's size. The matrix is symmetric, so a row serves as a column. */
static double set_force(struct problem *problem, size_t row, double force) {
    double change = force - problem->forces[row];
    if (change == 0) {
        return 0;
    }
    problem->forces[row] = force;
    double *restrict slopes = problem->slopes;
    if (problem->columns) {
        int32_t start = problem->row_starts[row];
        for (int32_t at = start; at < start + problem->row_sizes[row]; at++) {
            slopes[problem->columns[at]] += problem->matrix[at] * change;
        }
    } else {
        const double *entries = problem->matrix + row * problem->count;
        for (size_t column = 0; column < problem->count; column++) {
            slopes[column] += entries[column] * change;
        }
    }
    return change * change * problem->diagonal[row];
}

static double improve_row(struct problem *problem, size_t row) {
    double best = problem->forces[row] - problem->slopes[row] / problem->diagonal[row];
    if (problem->types[row] > ENGINE_ROW_LAST_FRICTION) {
        best = larger(best, 0);
    } else if (problem->types[row] != ENGINE_ROW_EQUALITY) {
        best = smaller(larger(best, -problem->friction_loss[row]), problem->friction_loss[row]);
    }
    return set_force(problem, row, best);
}

/* One step downhill and back into the cone, in units of force in which that cone is round. */
static double improve_cone(struct problem *problem, size_t row, size_t size,
                           const double friction[5]) {
    double units[6] = {1};
    memcpy(units + 1, friction, 5 * sizeof *friction);
    double curvature = 0;
    for (size_t i = 0; i < size; i++) {
        curvature += problem->diagonal[row + i] * units[i] * units[i];
    }
    double next[6];
    for (size_t i = 0; i < size; i++) {
        next[i] =
            problem->forces[row + i] / units[i] - problem->slopes[row + i] * units[i] / curvature;
    }
    double tangent = sqrt(span_dot((struct span){1, (uint32_t)size}, next, next));
    double shrink = 1;
    if (tangent > next[0]) {
        next[0] = larger((next[0] + tangent) / 2, 0);
        shrink = next[0] > 0 ? next[0] / tangent : 0;
    }
    double change2 = set_force(problem, row, next[0]);
    for (size_t i = 1; i < size; i++) {
        change2 += set_force(problem, row + i, next[i] * shrink * units[i]);
    }
    return change2;
}

/* Rows of a later kind than elliptic contacts keep the engine's forces. */
static double sweep(struct problem *problem, const struct gauge_step *step) {
    double change2 = 0;
    for (size_t row = 0; row < problem->count; row++) {
        if (problem->types[row] < ENGINE_ROW_ELLIPTIC) {
            change2 += improve_row(problem, row);
        }
    }
    const struct contact_arrays *contact = &step->data->contact;
    for (uint32_t i = 0; i < step->snapshot->row_count; i++) {
        size_t row = (uint32_t)array_integer_or(&contact->efc_address, 0, i, -1);
        size_t size = (uint32_t)array_integer_or(&contact->dim, 0, i, 0);
        if (size > 1 && size <= 6 && row + size <= problem->count &&
            problem->types[row] == ENGINE_ROW_ELLIPTIC) {
            double friction[5];
            array_reals(&contact->friction, 0, i, 5, friction);
            change2 += improve_cone(problem, row, size, friction);
        }
    }
    return change2;
}

/* f'Af for the present forces less `forces`, at which the slopes were `slopes`. */
static double distance2(const struct problem *problem, const double *forces, const double *slopes) {
    double sum = 0;
    for (size_t row = 0; row < problem->count; row++) {
        double change = problem->forces[row] - forces[row];
        sum += change * (problem->slopes[row] - slopes[row] - problem->softness[row] * change);
    }
    return sum;
}

/* Whether forces whose f'Af is `size2` are those that gave this acceleration. */
static bool explains(const struct data_arrays *data, const struct array *qacc, double size2) {
    struct span dofs = {0, (uint32_t)data->qvel.rows};
    const double *forces = reals_of(&data->qfrc_constraint);
    double product = span_dot(dofs, forces, reals_of(qacc)) -
                     span_dot(dofs, forces, reals_of(&data->qacc_smooth));
    return fabs(product - size2) <= 1e-6 * product;
}

double pgs_error_ratio(const struct gauge_step *step, struct buf *scratch) {
    const struct data_arrays *data = step->data;
    struct problem problem;
    if (!array_has(&data->contact.friction) || !find_problem(&problem, data)) {
        return 0;
    }
    size_t count = problem.count, bytes = count * sizeof(double);
    buf_clear(scratch);
    double *zeros = buf_extend(scratch, 5 * bytes);
    if (!zeros) {
        return 0;
    }
    memset(zeros, 0, 2 * bytes);
    problem.forces = zeros + count;
    problem.slopes = memcpy(zeros + 2 * count, problem.b, bytes);
    problem.diagonal = zeros + 3 * count;
    for (size_t row = 0; row < count; row++) {
        problem.diagonal[row] = entry(&problem, row, row);
        set_force(&problem, row, problem.engine_forces[row]);
    }

    /*
     * mj_step1 lays out the next step's arrays, whose forces then disagree with the joints'. After
     * an RK4 step the solver's last acceleration may be only in the warm start.
     */
    double size2 = distance2(&problem, zeros, problem.b);
    if (!explains(data, &data->qacc, size2) &&
        !explains(data, &step->bound->state_arrays.qacc_warmstart, size2)) {
        return 0;
    }
    struct span dofs = {0, (uint32_t)data->qvel.rows};
    size2 =
        larger(size2, span_dot(dofs, reals_of(&data->qfrc_smooth), reals_of(&data->qacc_smooth)));

    const double *engine_slopes = memcpy(zeros + 4 * count, problem.slopes, bytes);
    for (int i = 0; i < MAX_SWEEPS; i++) {
        if (!(sweep(&problem, step) > SETTLED_RATIO * SETTLED_RATIO * size2)) {
            break;
        }
    }
    double error2 = distance2(&problem, problem.engine_forces, engine_slopes);
    size2 = larger(size2, distance2(&problem, zeros, problem.b));
    return error2 > 0 && size2 > 0 ? sqrt(error2 / size2) : 0;
}
