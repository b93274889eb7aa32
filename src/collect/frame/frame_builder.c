/* One frame: read the contacts, correct them, look for crossings, read the fits, and judge. */
#include "client/inspect.h"
#include "collect/collector.h"
#include "collect/frame/sleeping_contacts.h"
#include "collect/frame/true_depth.h"

#include <math.h>

/* As for DATA_GAP: past this many steps apart, two poses say nothing of the path between them. */
#define GAP_STEPS 1.5

struct making {
    struct collector *collector;
    struct collect_world *world;
    struct snapshot snapshot;
    simhealth_contact *described;
};

static simhealth_contact *contacts_of(const struct collector *collector) {
    return (simhealth_contact *)collector->contacts.data;
}

static size_t contact_count(const struct collector *collector) {
    return collector->contacts.size / sizeof(simhealth_contact);
}

static bool take_snapshot(struct making *making, const struct frame_source *source,
                          struct error *error) {
    struct collector *collector = making->collector;
    struct collect_world *world = making->world;
    if (world->stale && !collector_measure(collector, source->world, error)) {
        return false;
    }
    making->snapshot = (struct snapshot){
        .scenery = world->scenery,
        .shapes = world->measures->shapes,
        .data = source->data,
        .world = source->world,
        .rows = source->rows,
        .row_count = source->row_count,
    };
    if (!source->poses_in_place &&
        !buf_try_reserve(&collector->poses,
                         (world->scenery->geom_count + 1) * sizeof(struct pose))) {
        return error_no_memory(error);
    }
    snapshot_find_poses(&making->snapshot,
                        source->poses_in_place ? NULL : (double *)collector->poses.data);
    if (world->stale) {
        fit_gauges_measure(&collector->fits, &making->snapshot, world->gauges);
        world->stale = false;
    }
    return true;
}

static void correct_speculative(void *context) {
    struct making *making = context;
    depth_correct_speculative(&making->snapshot, &making->collector->engine,
                              &making->world->instance->bound, contacts_of(making->collector));
}

static void repeat_sleeping(void *context) {
    struct making *making = context;
    struct instance *instance = making->world->instance;
    struct sleep_step step = {
        .snapshot = &making->snapshot,
        .needs = &making->collector->needs,
        .engine = &making->collector->engine,
        .instance = &instance->bound,
        .first = making->world->frames == 0,
    };
    sleep_repeat_contacts(&step, &instance->sleeping, &making->collector->contacts);
}

static bool read_contacts(struct making *making, struct error *error) {
    struct collector *collector = making->collector;
    const struct collect_world *world = making->world;
    const struct snapshot *snapshot = &making->snapshot;
    size_t size = snapshot->row_count * sizeof(simhealth_contact);
    if (size > collector->contacts.capacity && !buf_try_reserve(&collector->contacts, size)) {
        return error_no_memory(error);
    }
    collector->contacts.size = size;
    if (!contacts_read(snapshot, contacts_of(collector), error)) {
        return false;
    }
    if (world->measures->has_heightfield && collector->heightfields_mislead) {
        depth_correct_heightfields(snapshot, contacts_of(collector));
    }
    int64_t enabled =
        world->instance ? array_integer_or(&world->scenery->model.enableflags, 0, 0, 0) : 0;
    if ((enabled & collector->engine.enable_speculative) &&
        !engine_guard(correct_speculative, making, error)) {
        return false;
    }
    contacts_add_needed(snapshot, &collector->needs, &collector->fits, contacts_of(collector));
    if (!(enabled & collector->engine.enable_sleep)) {
        return true;
    }
    return engine_guard(repeat_sleeping, making, error) &&
           (!(collector->contacts.failed || world->instance->sleeping.failed) ||
            error_no_memory(error));
}

/* Notes the frame's depth, and the pairs that may be on their way through each other. */
static void find_deep_pairs(struct making *making) {
    struct collector *collector = making->collector;
    const struct measures *measures = making->world->measures;
    uint32_t geoms = making->snapshot.scenery->geom_count;
    const simhealth_contact *contacts = contacts_of(collector);
    double deepest_m = 0;
    collector->deep_pairs.size = 0;
    for (size_t i = 0, count = contact_count(collector); i < count; i++) {
        deepest_m = larger(-contacts[i].dist_m, deepest_m);
    }
    making->world->depth_m = deepest_m;
    if (!sweep_is_deep(&measures->thinnest, &measures->thinnest, deepest_m)) {
        return;
    }
    for (size_t i = 0, count = contact_count(collector); i < count; i++) {
        struct sweep_pair pair = {contacts[i].a, contacts[i].b};
        if (pair.a < geoms && pair.b < geoms &&
            sweep_is_deep(&measures->shapes[pair.a], &measures->shapes[pair.b],
                          -contacts[i].dist_m)) {
            buf_put(&collector->deep_pairs, &pair, sizeof pair);
        }
    }
}

static bool geom_velocity(void *context, uint32_t geom, double linear_m_s[3],
                          double angular_rad_s[3]) {
    return snapshot_geom_velocity(context, geom, linear_m_s, angular_rad_s);
}

static bool user_refuses(void *context, uint32_t a, uint32_t b) {
    const struct making *making = context;
    const struct collect_instance *bound = &making->world->instance->bound;
    return making->collector->engine.refuses(bound->model, bound->data, (int)a, (int)b);
}

static bool find_crossings(struct making *making, double t_s, struct error *error) {
    struct collector *collector = making->collector;
    struct collect_world *world = making->world;
    double elapsed_s = world->frames > 0 ? t_s - world->t_s : collector->dt_s;
    if (!(elapsed_s > 0 && elapsed_s <= GAP_STEPS * collector->dt_s)) {
        sweep_world_restart(world->sweep);
        elapsed_s = collector->dt_s;
    }
    struct sweep_step step = {
        .shapes = making->snapshot.shapes,
        .poses = making->snapshot.poses,
        .switches = scenery_switches(world->scenery, &collector->engine, making->snapshot.world),
        .dt_s = elapsed_s,
        .deep = (const struct sweep_pair *)collector->deep_pairs.data,
        .deep_count = (uint32_t)(collector->deep_pairs.size / sizeof(struct sweep_pair)),
        .velocity = geom_velocity,
        .context = &making->snapshot,
    };
    if (world->instance && collector->engine.refuses) {
        step.switches.refuses = user_refuses;
        step.switches.context = making;
    }
    const struct sweep_crossing *crossings;
    int count = sweep_step(world->scenery->sweep, world->sweep, &step, &crossings);
    if (count < 0 || collector->deep_pairs.failed) {
        buf_clear(&collector->deep_pairs);
        return error_no_memory(error);
    }
    for (int i = 0; i < count; i++) {
        faults_add_crossing(&collector->faults, &crossings[i]);
    }
    return true;
}

static void add_forces(void *context) {
    struct making *making = context;
    const struct collect_instance *bound = &making->world->instance->bound;
    for (uint32_t row = 0; row < making->snapshot.row_count; row++) {
        double force[6];
        making->collector->engine.contact_force(bound->model, bound->data, (int)row, force);
        making->described[row].force_n = force[0];
        making->described[row].fields |= isfinite(force[0]) ? SIMHEALTH_HAS_FORCE : 0;
    }
}

/* Any contacts after the snapshot's are those of sleeping bodies, and already complete. */
static void describe(void *context, simhealth_contact *contacts, size_t count) {
    struct making *making = context;
    for (size_t i = 0; i < count && i < making->snapshot.row_count; i++) {
        contacts_add_all(&making->snapshot, &making->collector->needs, i, &contacts[i]);
    }
    if (making->world->instance && count >= making->snapshot.row_count) {
        struct error ignored; /* the forces are only shown */
        making->described = contacts;
        engine_guard(add_forces, making, &ignored);
    }
}

static bool look(struct making *making, const struct frame_source *source, struct error *error) {
    struct collector *collector = making->collector;
    if (source->lost) {
        making->world->depth_m = 0;
        sweep_world_restart(making->world->sweep);
        return true;
    }
    if (!take_snapshot(making, source, error)) {
        return false;
    }
    if (making->world->gauges) {
        fit_readings_take(&collector->fits, &making->snapshot, making->world->gauges);
    }
    if (!read_contacts(making, error)) {
        return false;
    }
    find_deep_pairs(making);
    return find_crossings(making, source->t_s, error);
}

static bool submit(struct making *making, const struct frame_source *source, struct error *error) {
    struct collector *collector = making->collector;
    simhealth_frame_data frame = {
        .world = source->world,
        .t_s = source->t_s,
        .contacts = contacts_of(collector),
        .contact_count = contact_count(collector),
        .faults = collector->faults.items,
        .fault_count = collector->faults.count,
        .fits = collector->fits.items,
        .fit_count = collector->fits.count,
        .describe = source->lost ? NULL : describe,
        .describe_context = making,
    };
    simhealth_error refusal;
    if (!simhealth_frame(collector->run, &frame, &making->world->verdict, &refusal)) {
        return client_import_error(&refusal, error);
    }
    making->world->frames++;
    making->world->t_s = source->t_s;
    return true;
}

bool frame_judge(struct collector *collector, const struct frame_source *source,
                 struct error *error) {
    struct making making = {.collector = collector, .world = collector->worlds[source->world]};
    buf_clear(&collector->contacts);
    collector->fits.count = 0;
    bool judged = look(&making, source, error) && submit(&making, source, error);
    collector->faults.count = 0;
    return judged;
}

bool frame_note_start(struct collector *collector, const struct frame_source *source,
                      struct error *error) {
    struct making making = {.collector = collector, .world = collector->worlds[source->world]};
    collector->deep_pairs.size = 0;
    sweep_world_restart(making.world->sweep);
    return take_snapshot(&making, source, error) && find_crossings(&making, source->t_s, error);
}
