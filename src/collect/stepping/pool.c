/* Worlds that share one pool of contacts, as in a batched engine. */
#include "collect/stepping/pool.h"

#include <assert.h>
#include <float.h>
#include <math.h>

/* mjMAXVAL: past this, MuJoCo takes a number for a blow-up. */
#define HUGE_VALUE 1e10
/* Keeps a tick, and its time in nanoseconds, exact. */
#define MAX_TICKS 1e15

/* World w's contacts are the rows from `rows[starts[w]]` up to `rows[starts[w + 1]]`. */
struct sorted_pool {
    uint32_t *starts;
    uint32_t *rows;
    int64_t wanted; /* contacts, which may be more than there was room for */
    bool poses_in_place;
};

/* A pool also holds contacts that are only for sensors. */
static bool is_physical(const struct contact_arrays *contacts, uint32_t row) {
    return array_integer_or(&contacts->type, 0, row, 1) & 1;
}

static bool check_row(const struct collector *collector, const struct contact_arrays *contacts,
                      uint32_t row, struct error *error) {
    int64_t world = array_integer_or(&contacts->worldid, 0, row, 0);
    if ((uint64_t)world >= collector->world_count) {
        return error_set(error, ERROR_BAD_ARRAY, "contact %u names world %lld, and there are %u",
                         row, (long long)world, collector->world_count);
    }
    uint32_t a;
    uint32_t b;
    return contacts_find_parts(collector->cache, contacts, row, &a, &b, error);
}

/* A counting sort, which keeps each world's contacts in order. It checks every index. */
static bool sort_pool(struct collector *collector, const struct data_arrays *data,
                      struct sorted_pool *pool, struct error *error) {
    const struct contact_arrays *contacts = &data->contact;
    pool->wanted = array_integer(&data->ncon, 0, 0, 0);
    if (pool->wanted < 0 || contacts->dist.rows > UINT32_MAX) {
        return error_set(error, ERROR_BAD_ARRAY, "ncon is %lld, with room for %zu contacts",
                         (long long)pool->wanted, contacts->dist.rows);
    }
    uint32_t count = (uint32_t)smaller((size_t)pool->wanted, contacts->dist.rows);
    size_t start_count = (size_t)collector->world_count + 2;
    buf_clear(&collector->pool_rows);
    pool->starts = buf_extend(&collector->pool_rows, (start_count + count) * sizeof(uint32_t));
    if (!pool->starts) {
        return error_no_memory(error);
    }
    pool->rows = pool->starts + start_count;
    memset(pool->starts, 0, start_count * sizeof(uint32_t));
    /*
     * World w is counted in starts[w + 2]. After the sums, starts[w + 1] is where its rows begin,
     * and placing them advances that to where they end.
     */
    for (uint32_t row = 0; row < count; row++) {
        if (is_physical(contacts, row)) {
            if (!check_row(collector, contacts, row, error)) {
                return false;
            }
            pool->starts[array_integer_or(&contacts->worldid, 0, row, 0) + 2]++;
        }
    }
    for (size_t i = 2; i < start_count; i++) {
        pool->starts[i] += pool->starts[i - 1];
    }
    assert(pool->starts[start_count - 1] <= count);
    for (uint32_t row = 0; row < count; row++) {
        if (is_physical(contacts, row)) {
            pool->rows[pool->starts[array_integer_or(&contacts->worldid, 0, row, 0) + 1]++] = row;
        }
    }
    return true;
}

/* Adds a fault for the first, and returns whether there was one. */
static bool find_bad_number(struct faults *faults, const struct array *array, const char *name,
                            uint32_t world) {
    for (size_t row = 0; array_has(array) && row < array->rows; row++) {
        for (size_t column = 0; column < array->columns; column++) {
            if (!(fabs(array_real(array, world, row, column)) <= HUGE_VALUE)) {
                faults_add(faults, SIMHEALTH_DIVERGED, "%s[%zu] became NaN, infinite or huge", name,
                           row);
                return true;
            }
        }
    }
    return false;
}

static bool find_bad_state(struct faults *faults, const struct data_arrays *data, uint32_t world) {
    if (find_bad_number(faults, &data->qpos, "qpos", world) ||
        find_bad_number(faults, &data->qvel, "qvel", world)) {
        return true;
    }
    return !array_has(&data->qpos) && find_bad_number(faults, &data->geom_xpos, "geom_xpos", world);
}

static void find_divergence(struct faults *faults, const struct frame_source *source) {
    if (!source->is_finite && find_bad_state(faults, source->data, source->world)) {
        return;
    }
    if (array_integer_or(&source->data->diverged, source->world, 0, 0)) {
        faults_add(faults, SIMHEALTH_DIVERGED, "the engine found a NaN, infinite or huge number");
    }
}

static void find_overflow(struct faults *faults, const struct data_arrays *data, uint64_t wanted,
                          uint32_t world) {
    /* Nothing says whose contacts were dropped, so they may be any world's. */
    if (wanted > data->contact.dist.rows) {
        faults_add(faults, SIMHEALTH_OVERFLOW, "%lld contacts did not fit a pool of %zu",
                   (long long)wanted, data->contact.dist.rows);
    } else if (array_integer_or(&data->overflow, world, 0, 0)) {
        faults_add(faults, SIMHEALTH_OVERFLOW, "contacts or constraints did not fit their buffers");
    }
}

/*
 * Time summed in float32 drifts, and in the end stops advancing. So a call counts as one step,
 * unless the engine's time is precise enough to show that steps were skipped.
 */
static uint64_t ticks_since(const struct collector *collector, const struct array *time,
                            double then_s, double now_s) {
    double grain_s = fabs(now_s) * (time->type == ARRAY_F32 ? FLT_EPSILON : DBL_EPSILON);
    double ticks = round((now_s - then_s) / collector->dt_s);
    if (grain_s < collector->dt_s / 4 && ticks > 1 && ticks < MAX_TICKS) {
        return (uint64_t)ticks;
    }
    return 1;
}

uint64_t pool_ticks_between(const struct collector *collector,
                            const struct collect_history *history, uint32_t first, uint32_t last) {
    const struct array *time = &history->time;
    uint64_t ticks = 0;
    for (uint32_t step = first; step < last; step++) {
        ticks += ticks_since(collector, time, array_real_or(time, step, 0, 0),
                             array_real_or(time, step + 1, 0, 0));
    }
    return ticks;
}

bool pool_judge_world(struct collector *collector, struct frame_source source, uint64_t wanted,
                      bool reset, struct error *error) {
    const struct data_arrays *data = source.data;
    uint32_t index = source.world;
    struct collect_world *world = collector->worlds[index];
    double now_s = array_real_or(&data->time, index, 0, 0);
    bool went_back = now_s < world->engine_time_s;
    bool engine_reset = went_back && !reset && array_integer_or(&data->diverged, index, 0, 0);
    if ((reset || (went_back && !engine_reset)) &&
        !collector_end_episode(collector, index, error)) {
        return false;
    }
    if (world->frames == 0) {
        world->tick = 0;
    } else {
        world->tick += ticks_since(collector, &data->time, world->engine_time_s, now_s);
    }
    world->engine_time_s = now_s;
    if (world->stopped) {
        return true;
    }
    find_divergence(&collector->faults, &source);
    find_overflow(&collector->faults, data, wanted, index);
    source.t_s = (double)world->tick * collector->dt_s;
    source.lost = engine_reset;
    if (!frame_judge(collector, &source, error)) {
        return false;
    }
    if (world->verdict.just_failed && collector->stand_in && collector->clips.is_on) {
        replay_attach_stand_in(collector, index);
    }
    world->stopped = world->verdict.action != SIMHEALTH_GO_ON;
    return true;
}

static bool check_world_axis(const struct collector *collector, const struct data_arrays *data,
                             struct error *error) {
    for (const struct array_field *field = data_array_fields; field->name; field++) {
        const struct array *array = array_field_in(data, field);
        size_t worlds = larger(array->worlds, 1U);
        if (array_has(array) && array != &data->ncon && worlds != collector->world_count &&
            !(array == &data->time && worlds == 1)) {
            return error_set(error, ERROR_BAD_ARRAY, "%s has %zu worlds, and the run has %u",
                             field->name, worlds, collector->world_count);
        }
    }
    return true;
}

bool collect_pool(struct collector *collector, const struct data_arrays *data, const uint8_t *reset,
                  uint8_t *invalid, struct error *error) {
    struct sorted_pool pool = {0};
    if (!data_arrays_check(data, &collector->cache->model, error) ||
        !check_world_axis(collector, data, error) || !sort_pool(collector, data, &pool, error)) {
        return false;
    }
    pool.poses_in_place = snapshot_poses_in_place(data);
    for (uint32_t index = 0; index < collector->world_count; index++) {
        const struct collect_world *world = collector_world(collector, index, error);
        if (!world) {
            return false;
        }
        if (world->instance) {
            return error_set(error, ERROR_BAD_WORLD, "world %u is bound to a model and data",
                             index);
        }
        assert(pool.starts[index] <= pool.starts[index + 1]);
        struct frame_source source = {
            .data = data,
            .world = index,
            .rows = pool.rows + pool.starts[index],
            .row_count = pool.starts[index + 1] - pool.starts[index],
            .poses_in_place = pool.poses_in_place,
        };
        if (!pool_judge_world(collector, source, (uint64_t)pool.wanted, reset && reset[index],
                              error)) {
            return false;
        }
        if (invalid) {
            invalid[index] = world->verdict.status == SIMHEALTH_INVALID;
        }
    }
    return true;
}
