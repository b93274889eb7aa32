/* Builds a frame: reads the fits and contacts, corrects them, looks for crossings, and judges. */
#include "client/private_api.h"
#include "collect/collector.h"
#include "collect/frame/contact_cap.h"
#include "collect/frame/sleeping_contacts.h"
#include "collect/frame/true_depth.h"
#include "collect/gauges/device.h"

#include <assert.h>
#include <math.h>

/* As for DATA_GAP: past this many steps apart, two poses say nothing of the path between them. */
#define GAP_STEPS 1.5
/* How often a running episode's geoms are checked for a change of size, in frames. */
#define RESIZE_PERIOD 32

struct frame_builder {
    struct collector *collector;
    struct collect_world *world;
    struct snapshot snapshot;
    const struct data_arrays *direct_path; /* the source's */
    bool has_own_contacts;                 /* from an engine of which nothing is known */
    bool has_switches;                     /* they are read when the sweep first asks */
    struct collision_switches switches;
    simhealth_contact *described; /* the contacts that add_forces fills in */
};

static simhealth_contact *contacts_of(const struct collector *collector) {
    return (simhealth_contact *)collector->contacts.data;
}

static size_t contact_count(const struct collector *collector) {
    return collector->contacts.size / sizeof(simhealth_contact);
}

static inline __attribute__((always_inline)) bool take_snapshot(struct frame_builder *builder,
                                                                const struct frame_source *source,
                                                                struct error *error) {
    struct collector *collector = builder->collector;
    struct collect_world *world = builder->world;
    if (world->frames % RESIZE_PERIOD == 0 && world->instance && !world->stale) {
        world->stale = shape_set_was_resized(world->shape_set, &world->cache->model, source->world);
    }
    if (world->stale && !collector_update_shapes(collector, source->world, error)) {
        return false;
    }
    builder->direct_path = source->direct_path;
    builder->has_own_contacts = source->own != NULL;
    builder->snapshot = (struct snapshot){
        .cache = world->cache,
        .shapes = world->shape_set->shapes,
        .data = source->data,
        .world = source->world,
        .rows = source->rows,
        .row_count = source->row_count,
    };
    if (source->poses_in_place) {
        snapshot_borrow_poses(&builder->snapshot);
    } else {
        size_t size = (world->cache->geom_count + 1) * sizeof(struct pose);
        if (!buf_try_reserve(&collector->poses, size)) {
            return error_no_memory(error);
        }
        snapshot_copy_poses(&builder->snapshot, (double *)collector->poses.data);
    }
    if (world->stale) {
        fit_gauges_measure(&collector->fits, &builder->snapshot, world->gauges);
        gauge_panel_restart(&world->panel);
        sweep_world_reshape(world->sweep);
        world->stale = false;
    }
    return true;
}

static void correct_speculative(void *context) {
    struct frame_builder *builder = context;
    true_depth_for_speculative(&builder->snapshot, &builder->collector->engine,
                               &builder->world->instance->bound, contacts_of(builder->collector));
}

static void repeat_sleeping(void *context) {
    struct frame_builder *builder = context;
    const struct instance *instance = builder->world->instance;
    struct sleep_step step = {
        .snapshot = &builder->snapshot,
        .needs = &builder->collector->needs,
        .engine = &builder->collector->engine,
        .instance = instance ? &instance->bound : NULL,
        .first = builder->world->frames == 0,
    };
    sleeping_contacts_repeat(&step, &builder->world->sleeping, &builder->collector->contacts);
}

static bool add_sleeping_contacts(struct frame_builder *builder, struct error *error) {
    if (!engine_guard(repeat_sleeping, builder, error)) {
        return false;
    }
    if (builder->collector->contacts.failed || builder->world->sleeping.failed) {
        return error_no_memory(error);
    }
    return true;
}

static void measure_depth(struct frame_builder *builder) {
    const simhealth_contact *contacts = contacts_of(builder->collector);
    double deepest_m = 0;
    for (size_t i = 0, count = contact_count(builder->collector); i < count; i++) {
        deepest_m = larger(-contacts[i].dist_m, deepest_m);
    }
    builder->world->depth_m = deepest_m;
}

/* For a model in which the engine's depths may mislead, or some contacts are left out. */
static __attribute__((noinline)) bool correct_contacts(struct frame_builder *builder,
                                                       int64_t enabled, struct error *error) {
    struct collector *collector = builder->collector;
    const struct collect_world *world = builder->world;
    const struct snapshot *snapshot = &builder->snapshot;
    if (world->shape_set->has_heightfield &&
        collector->engine.release < RELEASE_TRUE_HEIGHTFIELDS) {
        true_depth_for_heightfields(snapshot, contacts_of(collector));
    }
    if (snapshot->row_count >= CONTACT_CAP && world->shape_set->has_heightfield &&
        collector->engine.release != RELEASE_NONE &&
        collector->engine.release < RELEASE_SPREADS_CAPPED_CONTACTS) {
        contact_cap_check(snapshot, contacts_of(collector), &collector->faults);
    }
    if (enabled & collector->engine.enable_speculative) {
        if (!world->instance) {
            true_depth_for_marked_speculative(snapshot, contacts_of(collector));
        } else if (!engine_guard(correct_speculative, builder, error)) {
            return false;
        }
    }
    contacts_add_needed(snapshot, &collector->needs, &collector->fits, contacts_of(collector));
    if (enabled & collector->engine.enable_sleep && !add_sleeping_contacts(builder, error)) {
        return false;
    }
    measure_depth(builder);
    return true;
}

/* Also notes the frame's depth. */
static bool read_contacts(struct frame_builder *builder, struct error *error) {
    struct collector *collector = builder->collector;
    struct collect_world *world = builder->world;
    const struct snapshot *snapshot = &builder->snapshot;
    size_t size = snapshot->row_count * sizeof(simhealth_contact);
    if (size > collector->contacts.capacity && !buf_try_reserve(&collector->contacts, size)) {
        return error_no_memory(error);
    }
    collector->contacts.size = size;
    if (!contacts_read(snapshot, contacts_of(collector), &world->depth_m, error)) {
        return false;
    }
    int64_t enabled = array_integer_or(&world->cache->model.enableflags, 0, 0, 0) &
                      (collector->engine.enable_speculative | collector->engine.enable_sleep);
    if (enabled || world->shape_set->has_heightfield) {
        return correct_contacts(builder, enabled, error);
    }
    if (world->depth_m > 0 || collector->needs.every_field) {
        contacts_add_needed(snapshot, &collector->needs, &collector->fits, contacts_of(collector));
    }
    return true;
}

/* Notes the pairs that may be on their way through each other. */
static void find_deep_pairs(struct frame_builder *builder) {
    struct collector *collector = builder->collector;
    const struct shape_set *shape_set = builder->world->shape_set;
    collector->deep_pairs.size = 0;
    if (!sweep_is_deep(&shape_set->thinnest, &shape_set->thinnest, builder->world->depth_m)) {
        return;
    }
    uint32_t geoms = builder->snapshot.cache->geom_count;
    const simhealth_contact *contacts = contacts_of(collector);
    for (size_t i = 0, count = contact_count(collector); i < count; i++) {
        struct geom_pair pair = {contacts[i].a, contacts[i].b};
        if (pair.a < geoms && pair.b < geoms &&
            sweep_is_deep(&shape_set->shapes[pair.a], &shape_set->shapes[pair.b],
                          -contacts[i].dist_m)) {
            buf_put(&collector->deep_pairs, &pair, sizeof pair);
        }
    }
}

static bool geom_velocity(void *context, uint32_t geom, double linear_m_s[3],
                          double angular_rad_s[3]) {
    const struct frame_builder *builder = context;
    struct snapshot moving = builder->snapshot;
    if (builder->direct_path) {
        moving.data = builder->direct_path;
    }
    return snapshot_geom_velocity(&moving, geom, linear_m_s, angular_rad_s);
}

static bool user_refuses(void *context, uint32_t a, uint32_t b, bool otherwise) {
    const struct frame_builder *builder = context;
    const struct collect_instance *bound = &builder->world->instance->bound;
    return builder->collector->engine.refuses(bound->model, bound->data, (int)a, (int)b, otherwise);
}

static const struct collision_switches *switches_of(struct frame_builder *builder) {
    if (!builder->has_switches) {
        builder->has_switches = true;
        builder->switches = model_cache_switches(builder->world->cache, builder->snapshot.world);
        if (builder->world->instance && builder->collector->engine.refuses) {
            builder->switches.refuses = user_refuses;
            builder->switches.context = builder;
        }
    }
    return &builder->switches;
}

static bool may_collide(void *context, uint32_t a, uint32_t b) {
    struct frame_builder *builder = context;
    const struct model_cache *cache = builder->snapshot.cache;
    if (b >= cache->geom_count) {
        return model_cache_flex_collides(cache, switches_of(builder), a, b);
    }
    return collision_allowed(&cache->filter, switches_of(builder), a, b);
}

static bool any_may_collide(void *context) {
    struct frame_builder *builder = context;
    return model_cache_solids_may_collide(builder->snapshot.cache, switches_of(builder),
                                          builder->snapshot.shapes);
}

/*
 * Where the policy says that cloth cannot fail a world, a geom that went through is reported as a
 * contact, which can only warn. It is as deep as the geom has to go to get back.
 */
RARELY_CALLED static void report_crossing(struct frame_builder *builder,
                                          const struct sweep_crossing *crossing) {
    struct collector *collector = builder->collector;
    const struct shape_set *shape_set = builder->world->shape_set;
    if (crossing->b < builder->snapshot.cache->geom_count || collector->policy->flex_fails) {
        faults_add_crossing(&collector->faults, crossing,
                            shape_set_is_outgrown(shape_set, crossing->a) ||
                                shape_set_is_outgrown(shape_set, crossing->b));
        return;
    }
    double cloth_m = collector->declared.parts[crossing->b].thickness_m;
    simhealth_contact contact = {
        .a = crossing->a,
        .b = crossing->b,
        .dist_m = -(2 * shape_set->shapes[crossing->a].inner_m + cloth_m),
    };
    buf_put(&collector->contacts, &contact, sizeof contact);
}

static inline __attribute__((always_inline)) bool find_crossings(struct frame_builder *builder,
                                                                 double t_s, struct error *error) {
    struct collector *collector = builder->collector;
    struct collect_world *world = builder->world;
    double elapsed_s = world->frames > 0 ? t_s - world->t_s : collector->dt_s;
    if (!(elapsed_s > 0 && elapsed_s <= GAP_STEPS * collector->dt_s)) {
        sweep_world_restart(world->sweep);
        elapsed_s = collector->dt_s;
    }
    const struct cloth_set *cloths = &world->cache->cloths;
    const double *vertices =
        cloth_set_vertices(cloths, builder->snapshot.data, builder->snapshot.world);
    struct sweep_step step = {
        .shapes = builder->snapshot.shapes,
        .poses = builder->snapshot.poses,
        .dt_s = elapsed_s,
        .deep = (const struct geom_pair *)collector->deep_pairs.data,
        .deep_count = (uint32_t)(collector->deep_pairs.size / sizeof(struct geom_pair)),
        .unseen = world->shape_set->outgrown,
        .unseen_count = world->shape_set->outgrown_count,
        .all_are_unseen = builder->has_own_contacts,
        .cloths = cloths->cloths,
        .cloth_count = vertices ? cloths->count : 0,
        .cloth_vertices = vertices,
        .may_collide = may_collide,
        .any_may_collide = any_may_collide,
        .velocity = geom_velocity,
        .context = builder,
        .is_direct = builder->direct_path != NULL,
    };
    const struct sweep_crossing *crossings;
    int count = sweep_step(world->cache->sweep, world->sweep, &step, &crossings);
    if (count < 0 || collector->deep_pairs.failed) {
        buf_clear(&collector->deep_pairs);
        return error_no_memory(error);
    }
    for (int i = 0; i < count; i++) {
        report_crossing(builder, &crossings[i]);
        if (collector->contacts.failed) {
            return error_no_memory(error);
        }
    }
    return true;
}

static void add_forces(void *context) {
    struct frame_builder *builder = context;
    const struct collect_instance *bound = &builder->world->instance->bound;
    for (uint32_t row = 0; row < builder->snapshot.row_count; row++) {
        double force[6];
        builder->collector->engine.contact_force(bound->model, bound->data, (int)row, force);
        builder->described[row].force_n = force[0];
        if (isfinite(force[0])) {
            builder->described[row].fields |= SIMHEALTH_HAS_FORCE;
        }
    }
}

/*
 * The client calls this when it wants every field of a frame's contacts. Any contacts after the
 * snapshot's are those of sleeping bodies, and already complete.
 */
static void describe(void *context, simhealth_contact *contacts, size_t count) {
    struct frame_builder *builder = context;
    for (size_t i = 0; i < count && i < builder->snapshot.row_count; i++) {
        /* The client's copy names the run's parts, which may not be numbered as the model's. */
        simhealth_contact contact = contacts_of(builder->collector)[i];
        contacts_add_all(&builder->snapshot, &builder->collector->needs, i, &contact);
        contact.a = contacts[i].a;
        contact.b = contacts[i].b;
        contacts[i] = contact;
    }
    const struct instance *instance = builder->world->instance;
    if (instance && !instance->is_posed && count >= builder->snapshot.row_count) {
        struct error ignored; /* the forces are only shown */
        builder->described = contacts;
        engine_guard(add_forces, builder, &ignored);
    }
}

static bool read_step(struct frame_builder *builder, const struct frame_source *source,
                      struct error *error) {
    struct collector *collector = builder->collector;
    if (source->lost) {
        builder->world->depth_m = 0;
        buf_clear(&builder->world->sleeping);
        gauge_panel_restart(&builder->world->panel);
        sweep_world_restart(builder->world->sweep);
        return true;
    }
    if (!take_snapshot(builder, source, error)) {
        return false;
    }
    if (builder->world->gauges && !source->own) {
        fit_readings_take(&collector->fits, &builder->snapshot, builder->world->gauges);
    }
    if (source->own) {
        const simhealth_frame_data *own = &source->own->data;
        buf_put(&collector->contacts, own->contacts, own->contact_count * sizeof *own->contacts);
        if (!buf_check(&collector->contacts, error)) {
            return false;
        }
        measure_depth(builder);
    } else if (!read_contacts(builder, error)) {
        return false;
    }
    if (source->cannot_cross) {
        return true;
    }
    find_deep_pairs(builder);
    return find_crossings(builder, source->t_s, error);
}

/* Gives a frame the run's part indices in place of the model's. False when out of memory. */
static __attribute__((noinline)) bool renumber(struct collector *collector,
                                               simhealth_frame_data *frame) {
    const uint32_t *run_parts = collector->run_parts;
    buf_clear(&collector->run_contacts);
    for (size_t i = 0; i < frame->contact_count; i++) {
        simhealth_contact contact = frame->contacts[i];
        contact.a = run_parts[contact.a];
        contact.b = run_parts[contact.b];
        buf_put(&collector->run_contacts, &contact, sizeof contact);
    }
    frame->contacts = (const simhealth_contact *)collector->run_contacts.data;
    for (size_t i = 0; i < collector->faults.count; i++) {
        simhealth_fault *fault = &collector->faults.items[i];
        if (fault->a != SIMHEALTH_NO_PART) {
            fault->a = run_parts[fault->a];
            fault->b = run_parts[fault->b];
        }
    }
    return !collector->run_contacts.failed;
}

static void add_to_tally(struct collect_tally *tally, const struct collect_world *world,
                         uint32_t seen_before) {
    tally->frames++;
    if (world->verdict.status != SIMHEALTH_OK) {
        tally->warned_frames++;
    }
    if (world->frames == 0) {
        tally->episodes++;
    }
    if (world->verdict.just_failed) {
        tally->invalid_episodes++;
    }
    for (uint32_t left = world->verdict.seen_flags & ~seen_before; left; left &= left - 1) {
        tally->flagged_episodes[__builtin_ctz(left)]++;
    }
}

static bool read_gauges(struct frame_builder *builder, const struct frame_source *source,
                        struct error *error) {
    struct collector *collector = builder->collector;
    struct collect_world *world = builder->world;
    struct instance *instance = world->instance;
    if (!instance) {
        return gauge_take_rows(collector, &source->data->readings, source->world, error);
    }
    if (source->lost || world->frames < world->panel.due_frame) {
        return true;
    }
    struct gauge_step step = {
        .engine = &collector->engine,
        .bound = &instance->bound,
        .model = &instance->bound.model_arrays,
        .data = source->data,
        .snapshot = &builder->snapshot,
        .contacts = contacts_of(collector),
        .contact_count = contact_count(collector),
        .start_state = instance->next_is_known ? state_ring_next(&instance->ring)->state : NULL,
        .frame = world->frames,
        .t_s = source->t_s,
        .dt_s = collector->dt_s,
        .collector = collector,
        .world = world,
    };
    return gauge_panel_read(&world->panel, &step, error);
}

/* Adds all but the contacts. The sender's faults come first, as it may know the cause. */
static __attribute__((noinline)) bool add_own_reports(struct collector *collector,
                                                      const struct own_frame *own,
                                                      simhealth_frame_data *frame,
                                                      struct error *error) {
    struct buf *faults = &collector->own_faults;
    struct buf *readings = &collector->gauge_output.readings;
    buf_clear(faults);
    buf_put(faults, own->data.faults, own->data.fault_count * sizeof *frame->faults);
    buf_put(faults, frame->faults, frame->fault_count * sizeof *frame->faults);
    buf_put(readings, own->readings, own->reading_count * sizeof *own->readings);
    frame->faults = (const simhealth_fault *)faults->data;
    frame->fault_count += own->data.fault_count;
    frame->fits = own->data.fits;
    frame->fit_count = own->data.fit_count;
    return buf_check(faults, error) && buf_check(readings, error);
}

static bool submit(struct frame_builder *builder, const struct frame_source *source,
                   struct error *error) {
    struct collector *collector = builder->collector;
    simhealth_frame_data frame = {
        .world = source->world,
        .t_s = source->t_s,
        .contacts = contacts_of(collector),
        .contact_count = contact_count(collector),
        .faults = collector->faults.items,
        .fits = collector->fits.items,
        .fit_count = collector->fits.count,
        .describe = source->lost ? NULL : describe,
        .describe_context = builder,
    };
    if (collector->run_parts && !renumber(collector, &frame)) {
        return error_no_memory(error);
    }
    /* After renumbering, since what the gauges add has the run's indices already. */
    if (!read_gauges(builder, source, error)) {
        return false;
    }
    const struct buf *readings = &collector->gauge_output.readings;
    frame.fault_count = collector->faults.count;
    if (source->own && !add_own_reports(collector, source->own, &frame, error)) {
        return false;
    }
    uint32_t seen_before = builder->world->verdict.seen_flags;
    simhealth_error refusal;
    if (!simhealth_frame_with_readings(
            collector->run, &frame, (const simhealth_reading *)readings->data,
            readings->size / sizeof(simhealth_reading), &builder->world->verdict, &refusal)) {
        return client_import_error(&refusal, error);
    }
    if (collector->tally) {
        add_to_tally(collector->tally, builder->world, seen_before);
    }
    if (clips_want_frame(&collector->clips, &builder->world->verdict, seen_before,
                         builder->world->frames)) {
        clips_note_frame(collector, source->world, source->data,
                         source->lost ? NULL : &builder->snapshot, source->t_s, seen_before);
    }
    builder->world->frames++;
    builder->world->t_s = source->t_s;
    return true;
}

bool frame_judge(struct collector *collector, const struct frame_source *source,
                 struct error *error) {
    struct frame_builder builder; /* clearing all of it takes a slow instruction */
    builder.collector = collector;
    builder.world = collector->worlds[source->world];
    builder.has_switches = false;
    buf_clear(&collector->contacts);
    buf_clear(&collector->gauge_output.readings);
    collector->fits.count = 0;
    bool judged = read_step(&builder, source, error);
    if (judged && !source->only_sweep) {
        judged = submit(&builder, source, error);
    }
    collector->faults.count = 0;
    return judged;
}

bool frame_note_start(struct collector *collector, const struct frame_source *source,
                      struct error *error) {
    struct frame_builder builder = {.collector = collector,
                                    .world = collector->worlds[source->world]};
    assert(builder.world->frames == 0);
    collector->deep_pairs.size = 0;
    sweep_world_restart(builder.world->sweep);
    if (!take_snapshot(&builder, source, error)) {
        return false;
    }
    return find_crossings(&builder, source->t_s, error);
}
