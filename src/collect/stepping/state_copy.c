#include "collect/stepping/state_copy.h"

#include "base/buf.h"

#include <assert.h>

/* False if the array cannot be copied as one block. */
static bool add_piece(struct state_plan *plan, const struct array *array) {
    if (!array_has(array) || array->rows * array->columns == 0) {
        return true;
    }
    assert(plan->piece_count < STATE_MAX_PIECES);
    plan->pieces[plan->piece_count].data = array->data;
    plan->pieces[plan->piece_count].count = array->rows * array->columns;
    plan->pieces[plan->piece_count].was_always_zero = true;
    plan->pieces[plan->piece_count++].is_bytes = array->type == ARRAY_U8;
    return array_is_packed(array, ARRAY_F64, array->columns) ||
           array_is_packed(array, ARRAY_U8, array->columns);
}

static bool add_pieces(struct state_plan *plan, const struct collect_instance *instance) {
    const struct data_arrays *data = &instance->data_arrays;
    if (!add_piece(plan, &data->time) || !add_piece(plan, &data->qpos) ||
        !add_piece(plan, &data->qvel)) {
        return false;
    }
    for (const struct array_field *field = state_array_fields; field->name; field++) {
        if (!add_piece(plan, array_field_in(&instance->state_arrays, field))) {
            return false;
        }
    }
    return true;
}

/* Each bit of the signature, lowest first, must be one piece of the same size, or be empty. */
static bool has_the_engines_sizes(const struct state_plan *plan, const struct engine *engine,
                                  const void *model) {
    size_t piece = 0;
    for (int left = engine->state_integration; left > 0; left &= left - 1) {
        size_t count = (size_t)engine->state_size(model, left & -left);
        if (count == 0) {
            continue;
        }
        if (piece == plan->piece_count || plan->pieces[piece].count != count) {
            return false;
        }
        piece++;
    }
    return piece == plan->piece_count;
}

void state_plan_init(struct state_plan *plan, const struct engine *engine,
                     const struct collect_instance *instance) {
    plan->piece_count = 0;
    if (!add_pieces(plan, instance) || !has_the_engines_sizes(plan, engine, instance->model)) {
        plan->piece_count = 0;
    }
}

void state_plan_write_all(struct state_plan *plan) {
    for (size_t piece = 0; piece < plan->piece_count; piece++) {
        plan->pieces[piece].was_always_zero = false;
    }
}

/* Bit for bit, so that -0 is not. */
static bool is_zero(const double *numbers, size_t count) {
    return load_u64(numbers) == 0 &&
           memcmp(numbers, numbers + 1, (count - 1) * sizeof *numbers) == 0;
}

size_t state_copy(struct state_plan *plan, const struct engine *engine,
                  const struct collect_instance *instance, double *state) {
    if (plan->piece_count == 0) {
        engine->get_state(instance->model, instance->data, state, engine->state_integration);
        return (size_t)engine->state_size(instance->model, engine->state_integration);
    }
    size_t written = 0;
    for (size_t piece = 0, at = 0; piece < plan->piece_count; piece++) {
        size_t count = plan->pieces[piece].count;
        if (plan->pieces[piece].is_bytes) {
            const uint8_t *bytes = plan->pieces[piece].data;
            for (size_t i = 0; i < count; i++) {
                state[at + i] = bytes[i];
            }
        } else if (!plan->pieces[piece].was_always_zero ||
                   !is_zero(plan->pieces[piece].data, count)) {
            plan->pieces[piece].was_always_zero = false;
            memcpy(state + at, plan->pieces[piece].data, count * sizeof *state);
            written = at + count;
        }
        at += count;
    }
    return written;
}
