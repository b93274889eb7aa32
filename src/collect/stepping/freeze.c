/* Puts a failed world back to its last good state, and notices when the user starts it again. */
#include "collect/stepping/instance.h"

#include <assert.h>

/* The newest entry is the state that failed, so this is the one before it, if there is one. */
static const double *last_good_state(const struct state_ring *ring) {
    if (ring->count == 0) {
        return state_ring_next(ring)->state;
    }
    return state_ring_back(ring, smaller(ring->count - 1, 1U))->state;
}

static void call_reset(void *context) {
    const struct engine_call *call = context;
    call->engine->reset_data(call->bound->model, call->bound->data);
}

static void call_set_state(const struct engine_call *call) {
    call->engine->set_state(call->bound->model, call->bound->data, call->state,
                            call->engine->state_integration);
}

static void call_forward(void *context) {
    const struct engine_call *call = context;
    call_set_state(call);
    call->engine->forward(call->bound->model, call->bound->data);
}

void instance_freeze(const struct collector *collector, struct collect_world *world, bool fatal) {
    struct instance *instance = world->instance;
    struct engine_call call = {.engine = &collector->engine,
                               .bound = &instance->bound,
                               .state = last_good_state(&instance->ring)};
    struct error ignored;
    if (fatal) {
        /* A fatal error leaves the engine's stack half used, and only a reset clears that. */
        engine_guard(call_reset, &call, &ignored);
    }
    if (!engine_guard(call_forward, &call, &ignored)) {
        engine_guard(call_reset, &call, &ignored);
    }
    call_set_state(&call); /* again, since either call may have changed some of it */
    world->stopped = true;
    instance_sync(collector, world);
}

/* An array that cannot be compared is taken to hold them. */
static bool holds(const struct array *array, const double *values) {
    return !array_is_packed(array, ARRAY_F64, 1) || array->rows == 0 ||
           memcmp(array->data, values, array->rows * sizeof *values) == 0;
}

/* At time 0 a reset shows only as a qpos or qvel other than the frozen one. */
bool instance_was_restarted(const struct collect_world *world) {
    assert(world->stopped);
    const struct instance *instance = world->instance;
    const struct data_arrays *data = &instance->bound.data_arrays;
    if (instance_time_s(instance) != 0 ||
        1 + data->qpos.rows + data->qvel.rows > instance->ring.state_size) {
        return false;
    }
    /* A state begins with time, qpos and qvel. */
    const double *qpos = last_good_state(&instance->ring) + 1;
    return !holds(&data->qpos, qpos) || !holds(&data->qvel, qpos + data->qpos.rows);
}
