#include "simulation/simulation.h"

#include "base/table.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

struct simulated_world {
    void *data;
    struct data_arrays arrays;
    struct array ctrl;
    unsigned short random[3]; /* erand48's state, whose sequence POSIX fixes */
};

struct simulation {
    const struct loaded_model *model;
    struct simulation_setup setup;
    struct collector *collector;
    struct simulated_world *worlds;
    uint32_t world_count;
    double *start_controls;
};

/* Normally distributed, by Box and Muller's method. */
static double next_noise(const struct simulation *simulation, struct simulated_world *world) {
    double radius = sqrt(-2 * log(1 - erand48(world->random)));
    return simulation->setup.noise * radius * cos(2 * M_PI * erand48(world->random));
}

/* Arrays are views for reading, but a simulation owns the data behind these. */
static double *number_at(const struct array *array, size_t row) {
    assert(array->type == ARRAY_F64);
    return (double *)array_row(array, 0, row);
}

static void shake_start(const struct simulation *simulation, struct simulated_world *world) {
    for (size_t i = 0; simulation->setup.noise > 0 && i < world->arrays.qvel.rows; i++) {
        *number_at(&world->arrays.qvel, i) += next_noise(simulation, world);
    }
}

static void shake_controls(const struct simulation *simulation, struct simulated_world *world) {
    for (size_t i = 0; simulation->setup.noise > 0 && i < world->ctrl.rows; i++) {
        *number_at(&world->ctrl, i) = simulation->start_controls[i] + next_noise(simulation, world);
    }
}

static bool restart_world(const struct simulation *simulation, struct simulated_world *world,
                          struct error *error) {
    const struct loaded_model *model = simulation->model;
    if (!model->loader->restart(model, world->data, simulation->setup.keyframe, error)) {
        return false;
    }
    shake_start(simulation, world);
    return true;
}

static bool start_world(struct simulation *simulation, uint32_t index, struct error *error) {
    struct simulated_world *world = &simulation->worlds[index];
    uint64_t identity[2] = {simulation->setup.seed, index};
    uint64_t seed = hash_bytes(identity, sizeof identity);
    memcpy(world->random, &seed, sizeof world->random);
    struct collect_instance instance;
    if (!simulation->model->loader->make_data(simulation->model, &instance, error)) {
        return error_context(error, "world %u", index);
    }
    instance.on_trial = true;
    world->data = instance.data;
    world->arrays = instance.data_arrays;
    world->ctrl = instance.state_arrays.ctrl;
    if (!restart_world(simulation, world, error)) {
        return error_context(error, "world %u", index);
    }
    return collect_bind(simulation->collector, index, &instance, error);
}

static bool start_worlds(struct simulation *simulation, uint32_t count, struct error *error) {
    simulation->worlds = calloc(count, sizeof *simulation->worlds);
    if (!simulation->worlds) {
        return error_no_memory(error);
    }
    simulation->world_count = count;
    for (uint32_t index = 0; index < count; index++) {
        if (!start_world(simulation, index, error)) {
            return false;
        }
    }
    const struct array *controls = &simulation->worlds[0].ctrl;
    simulation->start_controls = calloc(controls->rows + 1, sizeof(double));
    if (!simulation->start_controls) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < controls->rows; i++) {
        simulation->start_controls[i] = *number_at(controls, i);
    }
    return true;
}

struct simulation *simulation_open(const struct loaded_model *model,
                                   const struct simulation_setup *setup,
                                   const simhealth_options *options, struct error *error) {
    struct simulation *simulation = calloc(1, sizeof *simulation);
    if (!simulation) {
        error_no_memory(error);
        return NULL;
    }
    simulation->model = model;
    simulation->setup = *setup;
    struct collect_setup collect = {.engine = *model->loader->engine, .model = model->arrays};
    simulation->collector = collect_open(&collect, options, error);
    if (!simulation->collector || !start_worlds(simulation, options->worlds, error)) {
        simulation_close(simulation, 0, NULL);
        return NULL;
    }
    return simulation;
}

bool simulation_close(struct simulation *simulation, double timeout_s,
                      simhealth_delivery *delivery) {
    bool delivered = false;
    if (simulation->collector) {
        delivered = collect_close(simulation->collector, timeout_s, delivery);
    }
    for (uint32_t index = 0; index < simulation->world_count; index++) {
        if (simulation->worlds[index].data) {
            simulation->model->loader->free_data(simulation->worlds[index].data);
        }
    }
    free(simulation->worlds);
    free(simulation->start_controls);
    free(simulation);
    return delivered;
}

bool simulation_step(struct simulation *simulation, uint32_t *running, struct error *error) {
    const struct simulation_setup *setup = &simulation->setup;
    const struct loader *loader = simulation->model->loader;
    *running = 0;
    for (uint32_t index = 0; index < simulation->world_count; index++) {
        struct simulated_world *world = &simulation->worlds[index];
        if (!collect_is_stopped(simulation->collector, index)) {
            shake_controls(simulation, world);
        }
        simhealth_verdict verdict;
        if (!collect_step(simulation->collector, index, 1, &verdict, error)) {
            return false;
        }
        if (!collect_is_stopped(simulation->collector, index)) {
            ++*running;
            if (setup->after_step) {
                setup->after_step(setup->context, index, &world->arrays);
            }
        }
        if (loader->may_go_on && !loader->may_go_on(loader, error)) {
            return false;
        }
    }
    return true;
}

bool simulation_reset(struct simulation *simulation, uint32_t index, struct error *error) {
    /* collect_reset refuses a world that is not there. */
    if (index < simulation->world_count &&
        !restart_world(simulation, &simulation->worlds[index], error)) {
        return false;
    }
    return collect_reset(simulation->collector, index, error);
}

simhealth_run *simulation_run(const struct simulation *simulation) {
    return collect_run(simulation->collector);
}

void *simulation_data(const struct simulation *simulation, uint32_t index) {
    assert(index < simulation->world_count);
    return simulation->worlds[index].data;
}

void simulation_add_findings(struct simulation *simulation, const struct findings *findings) {
    collect_add_findings(simulation->collector, findings);
}
