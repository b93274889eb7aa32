#include "client/inspect.h"
#include "collect/collector.h"
#include "collect/frame/true_depth.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

static void drop_scenery(struct collector *collector, struct collect_world *world) {
    if (world->sweep) {
        sweep_world_free(world->sweep);
    }
    measures_free(&world->own_measures);
    if (world->scenery != collector->scenery) {
        scenery_free(world->scenery);
    }
}

static void free_world(struct collector *collector, struct collect_world *world) {
    if (world) {
        drop_scenery(collector, world);
        instance_free(world->instance);
        free(world->gauges);
        free(world);
    }
}

static void free_collector(struct collector *collector) {
    for (uint32_t i = 0; collector->worlds && i < collector->world_count; i++) {
        free_world(collector, collector->worlds[i]);
    }
    free(collector->worlds);
    fit_readings_free(&collector->fits);
    declared_parts_free(&collector->declared);
    measures_free(&collector->measures);
    scenery_free(collector->scenery);
    buf_free(&collector->packed_model.bytes);
    buf_free(&collector->contacts);
    buf_free(&collector->deep_pairs);
    buf_free(&collector->poses);
    buf_free(&collector->pool_rows);
    free(collector->engine_name);
    free(collector);
}

static bool read_model(struct collector *collector, const struct collect_setup *setup,
                       struct error *error) {
    collector->engine = setup->engine;
    collector->engine_name = strdup(setup->engine.name ? setup->engine.name : "");
    collector->engine.name = collector->engine_name;
    collector->heightfields_mislead = depth_heightfields_mislead(&setup->engine);
    collector->scenery = scenery_new(&setup->model, &setup->engine);
    bool changed;
    if (!collector->engine_name || !collector->scenery ||
        !measures_update(&collector->measures, collector->scenery, 0, &changed)) {
        return error_no_memory(error);
    }
    return declared_parts_init(&collector->declared, collector->scenery, error) &&
           (declared_parts_update(&collector->declared, collector->scenery, &collector->measures, 0,
                                  false, &changed) ||
            error_no_memory(error));
}

/* A float32 step is taken as the decimal that it was typed as, so that dwells end on time. */
static double model_step_s(const struct array *timestep) {
    double step_s = array_real(timestep, 0, 0, 0);
    char text[32];
    snprintf(text, sizeof text, "%.*g", FLT_DIG, step_s);
    double typed_s = strtod(text, NULL);
    return timestep->type == ARRAY_F32 && (float)typed_s == step_s ? typed_s : step_s;
}

static bool open_run(struct collector *collector, const simhealth_options *given,
                     struct error *error) {
    simhealth_options options = *given;
    options.parts = collector->declared.parts;
    options.part_count = collector->scenery->part_count;
    if (!options.engine && *collector->engine_name) {
        options.engine = collector->engine_name;
    }
    if (options.dt_s == 0) {
        options.dt_s = model_step_s(&collector->scenery->model.timestep);
    }
    if (!(options.dt_s > 0 && isfinite(options.dt_s))) {
        return error_set(error, ERROR_BAD_MODEL, "the time step must be above 0, and is %g",
                         options.dt_s);
    }
    simhealth_error refusal;
    collector->run = simhealth_open(&options, &refusal);
    collector->dt_s = options.dt_s;
    collector->log = options.log;
    collector->log_context = options.log_context;
    return collector->run || client_import_error(&refusal, error);
}

static bool read_policy(struct collector *collector, bool every_field, struct error *error) {
    const struct judge *judge = client_judge(collector->run);
    const struct policy *policy = collector->policy = judge_policy(judge);
    collector->needs = (struct contact_needs){
        .half_thickness_m = collector->declared.half_thickness_m,
        .smallest_limit_m = policy->limit_m,
        .fast_dt_s = policy->ignore & FLAG_BIT(FLAG_FAST_CONTACT) ? 0 : collector->dt_s,
        .every_field = every_field,
    };
    for (uint32_t i = 0; i < policy->override_count; i++) {
        collector->needs.smallest_limit_m =
            fmin(collector->needs.smallest_limit_m, policy->overrides[i].limit_m);
    }
    collector->world_count = judge_world_count(judge);
    collector->worlds = calloc(collector->world_count, sizeof(struct collect_world *));
    return (collector->worlds || error_no_memory(error)) &&
           fit_readings_init(&collector->fits, policy, judge_parts(judge), error);
}

struct collector *collect_open(const struct collect_setup *setup, const simhealth_options *options,
                               struct error *error) {
    if (!model_arrays_check(&setup->model, error)) {
        return NULL;
    }
    struct collector *collector = calloc(1, sizeof *collector);
    if (!collector) {
        error_no_memory(error);
        return NULL;
    }
    collector->replays = !setup->no_replay && (options->server || options->record_path);
    if (!read_model(collector, setup, error) || !open_run(collector, options, error) ||
        !read_policy(collector, setup->every_field, error)) {
        collect_close(collector, 0, NULL);
        return NULL;
    }
    return collector;
}

simhealth_run *collect_run(const struct collector *collector) {
    return collector->run;
}

bool collect_close(struct collector *collector, double timeout_s, simhealth_delivery *delivery) {
    bool delivered = collector->run && simhealth_close(collector->run, timeout_s, delivery);
    free_collector(collector);
    return delivered;
}

bool collector_give_model(struct collector *collector, struct collect_world *world,
                          const struct model_arrays *model, struct error *error) {
    bool own = memcmp(model, &collector->scenery->model, sizeof *model) != 0;
    struct scenery *scenery = own ? scenery_new(model, &collector->engine) : collector->scenery;
    struct sweep_world *sweep = scenery ? sweep_world_new(scenery->sweep) : NULL;
    if (!sweep) {
        if (own) {
            scenery_free(scenery);
        }
        return error_no_memory(error);
    }
    drop_scenery(collector, world);
    world->scenery = scenery;
    world->sweep = sweep;
    bool shared = !own && !measures_differ_by_world(model);
    world->measures = shared ? &collector->measures : &world->own_measures;
    collector->worlds_differ |= !shared;
    world->stale = true;
    return true;
}

static struct collect_world *new_world(struct collector *collector, struct error *error) {
    struct collect_world *world = calloc(1, sizeof *world);
    uint32_t fits = collector->policy->fit_count;
    if (!world || (fits > 0 && !(world->gauges = calloc(fits, sizeof *world->gauges)))) {
        error_no_memory(error);
    } else if (collector_give_model(collector, world, &collector->scenery->model, error)) {
        return world;
    }
    free_world(collector, world);
    return NULL;
}

struct collect_world *collector_world(struct collector *collector, uint32_t index,
                                      struct error *error) {
    if (index >= collector->world_count) {
        error_set(error, ERROR_BAD_WORLD, "there is no world %u: the run has %u", index,
                  collector->world_count);
        return NULL;
    }
    if (!collector->worlds[index]) {
        collector->worlds[index] = new_world(collector, error);
    }
    return collector->worlds[index];
}

bool collector_end_episode(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    simhealth_error refusal;
    if ((world->frames > 0 && !simhealth_reset(collector->run, index, &refusal)) ||
        !simhealth_get_verdict(collector->run, index, &world->verdict, &refusal)) {
        return client_import_error(&refusal, error);
    }
    world->frames = 0;
    world->stale = true;
    world->stopped = false;
    sweep_world_restart(world->sweep);
    if (world->instance) {
        world->instance->history.count = 0;
        world->instance->time_offset_s = 0;
        buf_clear(&world->instance->sleeping);
    }
    return true;
}

bool collector_measure(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    bool measures_changed;
    bool parts_changed = false;
    bool for_others_too = collector->world_count > 1 && collector->worlds_differ;
    if (!measures_update(world->measures, world->scenery, index, &measures_changed) ||
        (measures_changed &&
         !declared_parts_update(&collector->declared, world->scenery, world->measures, index,
                                for_others_too, &parts_changed))) {
        return error_no_memory(error);
    }
    simhealth_error refusal;
    if (parts_changed && !simhealth_set_parts(collector->run, collector->declared.parts,
                                              world->scenery->part_count, &refusal)) {
        return client_import_error(&refusal, error);
    }
    return true;
}

bool collect_refresh(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector_world(collector, index, error);
    if (world) {
        world->stale = true;
    }
    return world != NULL;
}

bool collect_is_stopped(const struct collector *collector, uint32_t index) {
    return index < collector->world_count && collector->worlds[index] &&
           collector->worlds[index]->stopped;
}
