/* A collector's life: opening its run, making its worlds, and ending their episodes. */
#include "client/private_api.h"
#include "collect/gauges/subjects.h"
#include "collect/model/path_patterns.h"
#include "collect/stepping/instance.h"

#include <assert.h>
#include <float.h>
#include <math.h>
#include <stdio.h>

static void drop_model(struct collector *collector, struct collect_world *world) {
    gauge_panel_close(&world->panel);
    sweep_world_free(world->sweep);
    shape_set_free(&world->own_shape_set);
    if (world->cache != collector->cache) {
        model_cache_free(world->cache);
    }
}

static void free_world(struct collector *collector, struct collect_world *world) {
    if (world) {
        drop_model(collector, world);
        instance_free(world->instance);
        buf_free(&world->sleeping);
        clip_memory_free(&world->clip_memory);
        state_ring_free(&world->own_poses);
        free(world->gauges);
        free(world);
    }
}

static void free_model(struct collector *collector) {
    fit_readings_free(&collector->fits);
    declared_parts_free(&collector->declared);
    shape_set_free(&collector->shape_set);
    model_cache_free(collector->cache);
    free(collector->run_parts);
    table_free(&collector->gauge_output.subjects);
}

static void free_collector(struct collector *collector) {
    for (uint32_t i = 0; collector->worlds && i < collector->world_count; i++) {
        free_world(collector, collector->worlds[i]);
    }
    free(collector->worlds);
    free_model(collector);
    clips_free(&collector->clips);
    replay_writer_free(collector->replay_writer);
    buf_free(&collector->contacts);
    buf_free(&collector->run_contacts);
    buf_free(&collector->deep_pairs);
    buf_free(&collector->poses);
    buf_free(&collector->pool_rows);
    buf_free(&collector->own_faults);
    buf_free(&collector->own_history);
    buf_free(&collector->gauge_output.readings);
    free(collector->engine_name);
    free(collector);
}

static bool measure_model(struct collector *collector, const struct model_arrays *model,
                          const struct engine *engine, struct error *error) {
    collector->cache = model_cache_new(model, engine);
    bool changed;
    if (!collector->cache ||
        !shape_set_update(&collector->shape_set, collector->cache, 0, &changed)) {
        error_no_memory(error);
        return false;
    }
    if (!declared_parts_init(&collector->declared, collector->cache, error)) {
        return false;
    }
    if (!declared_parts_update(&collector->declared, collector->cache, &collector->shape_set, 0,
                               false, &changed)) {
        return error_no_memory(error);
    }
    return true;
}

static bool read_model(struct collector *collector, const struct collect_setup *setup,
                       struct error *error) {
    collector->engine = setup->engine;
    collector->engine_name = strdup(setup->engine.name ? setup->engine.name : "");
    collector->engine.name = collector->engine_name;
    if (!collector->engine_name) {
        error_no_memory(error);
        return false;
    }
    return measure_model(collector, &setup->model, &collector->engine, error);
}

/* A float32 step is taken as the decimal that it was typed as, so that dwells end on time. */
static double model_step_s(const struct array *timestep) {
    double step_s = array_real(timestep, 0, 0, 0);
    char text[32];
    snprintf(text, sizeof text, "%.*g", FLT_DIG, step_s);
    double typed_s = strtod(text, NULL);
    if (timestep->type == ARRAY_F32 && (float)typed_s == step_s) {
        return typed_s;
    }
    return step_s;
}

static void put_shape_parts(struct buf *out, const struct collector *collector,
                            const simhealth_options *options) {
    for (uint32_t i = 0; i < collector->cache->part_count; i++) {
        simhealth_part measured = collector->declared.parts[i];
        simhealth_part part = i < options->part_count ? options->parts[i] : measured;
        if (part.thickness_m == 0) {
            part.thickness_m = measured.thickness_m;
        }
        if (part.size_m == 0) {
            part.size_m = measured.size_m;
        }
        buf_put(out, &part, sizeof part);
    }
}

static bool open_with_parts(struct collector *collector, const simhealth_options *options,
                            struct error *error) {
    struct policy *policy = policy_from_text(options->policy, options->profile, error);
    if (!policy) {
        return false;
    }
    uint32_t shape_count = collector->cache->part_count;
    struct buf parts = {0};
    put_shape_parts(&parts, collector, options);
    gauge_list_subjects(&parts, collector, policy);
    simhealth_options own = *options;
    own.parts = (const simhealth_part *)parts.data;
    own.part_count = parts.size / sizeof(simhealth_part);
    struct buf plain_policy = {0};
    if (collector->engine.names_are_paths && !parts.failed) {
        path_patterns_put_policy(&plain_policy, policy, own.parts, own.part_count);
    }
    policy_free(policy);
    if (plain_policy.size) {
        own.policy = buf_text(&plain_policy);
    }
    if (buf_check(&parts, error) && buf_check(&plain_policy, error)) {
        simhealth_error refusal;
        collector->run = simhealth_open(&own, &refusal);
        if (!collector->run) {
            client_import_error(&refusal, error);
        }
    }
    buf_free(&plain_policy);
    gauge_free_subjects(&parts, shape_count);
    return collector->run != NULL;
}

static bool open_run(struct collector *collector, const simhealth_options *given,
                     struct error *error) {
    simhealth_options options = *given;
    if (!options.engine && *collector->engine_name) {
        options.engine = collector->engine_name;
    }
    if (options.dt_s == 0) {
        options.dt_s = model_step_s(&collector->cache->model.timestep);
    }
    if (!(options.dt_s > 0 && isfinite(options.dt_s))) {
        return error_set(error, ERROR_BAD_MODEL, "the time step must be above 0, and is %g",
                         options.dt_s);
    }
    if (!open_with_parts(collector, &options, error)) {
        return false;
    }
    collector->dt_s = options.dt_s;
    collector->log = options.log;
    collector->log_context = options.log_context;
    return true;
}

static bool read_policy(struct collector *collector, bool every_field, struct error *error) {
    const struct judge *judge = client_judge(collector->run);
    const struct policy *policy = collector->policy = judge_policy(judge);
    collector->parts = judge_parts(judge);
    collector->needs = (struct contact_needs){
        .half_thickness_m = collector->declared.half_thickness_m,
        .smallest_limit_m = policy->limit_m,
        .fast_dt_s = policy->ignore & FLAG_BIT(FLAG_FAST_CONTACT) ? 0 : collector->dt_s,
        .every_field = every_field,
    };
    for (uint32_t i = 0; i < policy->override_count; i++) {
        /* fmin skips the NaN of an override that sets no limit. */
        collector->needs.smallest_limit_m =
            fmin(collector->needs.smallest_limit_m, policy->overrides[i].limit_m);
    }
    for (enum measure i = 0; i < MEASURE_COUNT; i++) {
        collector->gauge_output.floors[i] = policy_lowest_threshold(policy, i);
    }
    collector->world_count = judge_world_count(judge);
    collector->worlds = calloc(collector->world_count, sizeof(struct collect_world *));
    if (!collector->worlds) {
        return error_no_memory(error);
    }
    return fit_readings_init(&collector->fits, policy, collector->parts, NULL,
                             collector->cache->part_count, error);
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
    if (options->server || options->record_path) {
        clips_start(&collector->clips, collector->dt_s);
    }
    return collector;
}

simhealth_run *collect_run(const struct collector *collector) {
    return collector->run;
}

void collect_keep_tally(struct collector *collector, struct collect_tally *tally) {
    collector->tally = tally;
}

bool collect_close(struct collector *collector, double timeout_s, simhealth_delivery *delivery) {
    bool delivered = false;
    if (collector->run) {
        delivered = simhealth_close(collector->run, timeout_s, delivery);
    }
    free_collector(collector);
    return delivered;
}

bool collector_give_model(struct collector *collector, struct collect_world *world,
                          const struct model_arrays *model, struct error *error) {
    bool own = memcmp(model, &collector->cache->model, sizeof *model) != 0;
    struct model_cache *cache = collector->cache;
    if (own) {
        cache = model_cache_new(model, &collector->engine);
    }
    if (!cache) {
        return error_no_memory(error);
    }
    assert(cache->part_count == collector->cache->part_count);
    struct sweep_world *sweep = sweep_world_new(cache->sweep);
    if (!sweep) {
        if (own) {
            model_cache_free(cache);
        }
        return error_no_memory(error);
    }
    drop_model(collector, world);
    world->cache = cache;
    world->sweep = sweep;
    bool shared = !own && !shape_set_differs_by_world(model);
    world->shape_set = shared ? &collector->shape_set : &world->own_shape_set;
    collector->worlds_differ |= !shared;
    world->stale = true;
    return true;
}

/* Gives the run the parts of the model in `next`, and finds where it has put them. */
static bool add_parts(const struct collector *collector, struct collector *next,
                      struct error *error) {
    uint32_t count = next->cache->part_count;
    simhealth_error refusal;
    if (!simhealth_set_parts(collector->run, next->declared.parts, count, &refusal)) {
        return client_import_error(&refusal, error);
    }
    uint32_t *indices = calloc(count + 1, sizeof *indices);
    if (!indices) {
        return error_no_memory(error);
    }
    const struct parts *parts = collector->parts;
    for (uint32_t i = 0; i < count; i++) {
        indices[i] = parts_find(parts, next->declared.parts[i].name);
        assert(indices[i] != PART_NONE);
    }
    bool ok = fit_readings_init(&next->fits, collector->policy, parts, indices, count, error);
    next->run_parts = indices;
    return ok;
}

bool collector_replace_model(struct collector *collector, const struct model_arrays *model,
                             struct error *error) {
    assert(collector->world_count == 1);
    if (!collector_end_episode(collector, 0, error)) {
        return false;
    }
    struct collector next = {0}; /* only what free_model frees */
    if (!measure_model(&next, model, &collector->engine, error) ||
        !add_parts(collector, &next, error)) {
        free_model(&next);
        return false;
    }
    free_world(collector, collector->worlds[0]);
    collector->worlds[0] = NULL;
    free_model(collector);
    collector->cache = next.cache;
    collector->shape_set = next.shape_set;
    collector->declared = next.declared;
    collector->run_parts = next.run_parts;
    collector->fits = next.fits;
    collector->needs.half_thickness_m = next.declared.half_thickness_m;
    return true;
}

static bool init_world(struct collector *collector, struct collect_world *world,
                       struct error *error) {
    if (collector->policy->fit_count > 0) {
        world->gauges = calloc(collector->policy->fit_count, sizeof *world->gauges);
        if (!world->gauges) {
            return error_no_memory(error);
        }
    }
    return collector_give_model(collector, world, &collector->cache->model, error);
}

static struct collect_world *new_world(struct collector *collector, struct error *error) {
    struct collect_world *world = calloc(1, sizeof *world);
    if (!world) {
        error_no_memory(error);
        return NULL;
    }
    if (!init_world(collector, world, error)) {
        free_world(collector, world);
        return NULL;
    }
    return world;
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

static void count_ended(struct collect_ended *ended, const simhealth_verdict *verdict) {
    size_t worst = verdict->seen_flags != 0;
    if (verdict->status == SIMHEALTH_INVALID) {
        worst = 2;
    }
    ended->by_worst_status[worst]++;
    for (uint32_t left = verdict->seen_flags; left; left &= left - 1) {
        ended->flagged[flags_lowest(left)]++;
    }
}

struct collect_ended collect_take_ended(struct collector *collector) {
    struct collect_ended ended = collector->ended;
    collector->ended = (struct collect_ended){0};
    return ended;
}

bool collector_end_episode(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    assert(world != NULL);
    simhealth_error refusal;
    if (world->frames > 0 && !simhealth_reset(collector->run, index, &refusal)) {
        return client_import_error(&refusal, error);
    }
    if (world->frames > 0 && !world->instance) {
        count_ended(&collector->ended, &world->verdict);
    }
    if (!simhealth_get_verdict(collector->run, index, &world->verdict, &refusal)) {
        return client_import_error(&refusal, error);
    }
    world->frames = 0;
    world->stale = true;
    world->stopped = false;
    buf_clear(&world->sleeping);
    clip_memory_clear(&world->clip_memory);
    sweep_world_restart(world->sweep);
    if (world->instance) {
        world->instance->ring.count = 0;
        world->instance->time_offset_s = 0;
        world->instance->half_judged = false;
    }
    return true;
}

bool collector_update_shapes(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector->worlds[index];
    assert(world->stale);
    bool changed;
    if (!shape_set_update(world->shape_set, world->cache, index, &changed)) {
        return error_no_memory(error);
    }
    if (!changed) {
        return true;
    }
    bool for_others_too = collector->world_count > 1 && collector->worlds_differ;
    if (!declared_parts_update(&collector->declared, world->cache, world->shape_set, index,
                               for_others_too, &changed)) {
        return error_no_memory(error);
    }
    simhealth_error refusal;
    if (changed && !simhealth_set_parts(collector->run, collector->declared.parts,
                                        world->cache->part_count, &refusal)) {
        return client_import_error(&refusal, error);
    }
    return true;
}

bool collect_reset(struct collector *collector, uint32_t index, struct error *error) {
    struct collect_world *world = collector_world(collector, index, error);
    if (!world || !collector_end_episode(collector, index, error)) {
        return false;
    }
    if (world->instance) {
        instance_sync(collector, world);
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
