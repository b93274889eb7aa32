/* Binds a world to an engine instance, after checking that it can be stepped and watched. */
#include "collect/stepping/instance.h"

#include <assert.h>

/* For the states of all a run's worlds together. */
#define REPLAY_MAX_BYTES (1024.0 * 1024 * 1024)
/* Freezing needs only the failing state and the one before it. */
#define FREEZE_STEPS 2

static uint32_t ring_capacity(const struct collector *collector, size_t state_size) {
    if (!collector->replays) {
        return FREEZE_STEPS;
    }
    double wanted = replay_steps_wanted(collector);
    double room =
        REPLAY_MAX_BYTES / collector->world_count / (double)state_ring_entry_bytes(state_size);
    return (uint32_t)larger(smaller(wanted, room), FREEZE_STEPS);
}

static bool check_instance(const struct collector *collector, const struct collect_instance *given,
                           struct error *error) {
    const struct engine *engine = &collector->engine;
    const struct model_arrays *model = &given->model_arrays;
    if (!engine->step || !engine->step1 || !engine->step2 || !engine->forward ||
        !engine->reset_data || !engine->state_size || !engine->get_state || !engine->set_state ||
        !engine->contact_force || !engine->geom_distance || !engine->size_model ||
        !engine->save_model) {
        return error_set(error, ERROR_BAD_ENGINE, "this run was not given the engine's functions");
    }
    if (!model_arrays_check(model, error) ||
        !data_arrays_check(&given->data_arrays, model, error)) {
        return false;
    }
    struct counters counters;
    if (!array_has(&given->data_arrays.time) ||
        !counters_init(&counters, engine, &given->data_arrays.warning)) {
        return error_set(error, ERROR_BAD_ARRAY,
                         "time, and warning with a row for each kind, are needed");
    }
    return true;
}

/* Returns the world, once the run has this model's parts. */
static struct collect_world *world_for_model(struct collector *collector, uint32_t index,
                                             const struct model_arrays *model,
                                             struct error *error) {
    const struct model_cache *cache = collector->cache;
    struct collect_world *world = collector_world(collector, index, error);
    if (!world || memcmp(model, &cache->model, sizeof *model) == 0) {
        return world;
    }
    if (collector->world_count == 1 && world->instance) {
        if (!collector_replace_model(collector, model, error)) {
            return NULL;
        }
        return collector_world(collector, index, error);
    }
    if (model->geom_type.rows != cache->geom_count ||
        model->flex_dim.rows != cache->part_count - cache->geom_count) {
        error_set(error, ERROR_BAD_MODEL,
                  "a run's worlds need the same parts: this model has %zu geoms and %zu "
                  "flexes, and the run's has %u and %u",
                  model->geom_type.rows, model->flex_dim.rows, cache->geom_count,
                  cache->part_count - cache->geom_count);
        return NULL;
    }
    return world;
}

static struct instance *new_instance(const struct collector *collector,
                                     const struct collect_instance *given) {
    const struct engine *engine = &collector->engine;
    size_t state_size = (size_t)engine->state_size(given->model, engine->state_integration);
    struct instance *instance = calloc(1, sizeof *instance);
    if (!instance ||
        !state_ring_init(&instance->ring, state_size, ring_capacity(collector, state_size))) {
        free(instance);
        return NULL;
    }
    instance->bound = *given;
    counters_init(&instance->counters, engine, &instance->bound.data_arrays.warning);
    state_plan_init(&instance->state_plan, engine, given);
    instance->poses_in_place = snapshot_poses_in_place(&given->data_arrays);
    if (!instance_start_lookout(collector, instance)) {
        instance_free(instance);
        return NULL;
    }
    return instance;
}

void instance_free(struct instance *instance) {
    if (instance) {
        lookout_free(instance->lookout);
        state_ring_free(&instance->ring);
        free(instance);
    }
}

void instance_sync(const struct collector *collector, struct collect_world *world) {
    struct instance *instance = world->instance;
    assert(instance != NULL);
    world->engine_time_s = instance_time_s(instance);
    counters_take_note(&instance->counters);
    instance_save_next(collector, instance);
}

bool collect_bind(struct collector *collector, uint32_t index,
                  const struct collect_instance *instance, struct error *error) {
    if (!check_instance(collector, instance, error)) {
        return false;
    }
    struct collect_world *world = world_for_model(collector, index, &instance->model_arrays, error);
    if (!world) {
        return false;
    }
    struct instance *made = new_instance(collector, instance);
    if (!made) {
        return error_no_memory(error);
    }
    if (!collector_give_model(collector, world, &instance->model_arrays, error)) {
        instance_free(made);
        return false;
    }
    instance_free(world->instance);
    world->instance = made;
    return collect_reset(collector, index, error);
}

bool collect_keeps_its_step(const struct collector *collector, uint32_t index) {
    assert(index < collector->world_count);
    const struct collect_world *world = collector->worlds[index];
    return world && world->instance && instance_timestep_s(world->instance) == collector->dt_s;
}

void instance_refuse_world(struct collector *collector, uint32_t index, struct error *error) {
    if (collector_world(collector, index, error)) {
        error_set(error, ERROR_BAD_WORLD, "world %u has no model and data yet", index);
    }
}
