/* Worlds that share one pool of contacts, as in a batched engine. */
#include "collect/collector.h"

#include <float.h>
#include <math.h>

/* MuJoCo's own bound on a number that is still sane. */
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

static bool counts(const struct contact_arrays *contacts, uint32_t row) {
    return array_integer_or(&contacts->type, 0, row, 1) & 1;
}

static bool check_row(const struct collector *collector, const struct contact_arrays *contacts,
                      uint32_t row, struct error *error) {
    int64_t world = array_integer_or(&contacts->worldid, 0, row, 0);
    if ((uint64_t)world >= collector->world_count) {
        return error_set(error, ERROR_BAD_ARRAY, "contact %u names world %lld, and there are %u",
                         row, (long long)world, collector->world_count);
    }
    uint32_t part;
    return contacts_find_part(collector->scenery, contacts, row, 0, &part, error) &&
           contacts_find_part(collector->scenery, contacts, row, 1, &part, error);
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
    uint32_t count = (uint32_t)((uint64_t)pool->wanted < contacts->dist.rows ? (size_t)pool->wanted
                                                                             : contacts->dist.rows);
    size_t start_count = (size_t)collector->world_count + 2;
    buf_clear(&collector->pool_rows);
    pool->starts = buf_extend(&collector->pool_rows, (start_count + count) * sizeof(uint32_t));
    if (!pool->starts) {
        return error_no_memory(error);
    }
    pool->rows = pool->starts + start_count;
    memset(pool->starts, 0, start_count * sizeof(uint32_t));
    for (uint32_t row = 0; row < count; row++) {
        if (counts(contacts, row)) {
            if (!check_row(collector, contacts, row, error)) {
                return false;
            }
            pool->starts[array_integer_or(&contacts->worldid, 0, row, 0) + 2]++;
        }
    }
    for (size_t i = 2; i < start_count; i++) {
        pool->starts[i] += pool->starts[i - 1];
    }
    for (uint32_t row = 0; row < count; row++) {
        if (counts(contacts, row)) {
            pool->rows[pool->starts[array_integer_or(&contacts->worldid, 0, row, 0) + 1]++] = row;
        }
    }
    return true;
}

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

static void find_faults(struct faults *faults, const struct data_arrays *data,
                        const struct sorted_pool *pool, uint32_t world) {
    bool bad_number =
        find_bad_number(faults, &data->qpos, "qpos", world) ||
        find_bad_number(faults, &data->qvel, "qvel", world) ||
        (!array_has(&data->qpos) && find_bad_number(faults, &data->geom_xpos, "geom_xpos", world));
    if (!bad_number && array_integer_or(&data->diverged, world, 0, 0)) {
        faults_add(faults, SIMHEALTH_DIVERGED, "the engine found a NaN, infinite or huge number");
    }
    /* Nothing says whose contacts did not fit, so they may be any world's. */
    if ((uint64_t)pool->wanted > data->contact.dist.rows) {
        faults_add(faults, SIMHEALTH_OVERFLOW, "%lld contacts did not fit a pool of %zu",
                   (long long)pool->wanted, data->contact.dist.rows);
    } else if (array_integer_or(&data->overflow, world, 0, 0)) {
        faults_add(faults, SIMHEALTH_OVERFLOW, "contacts or constraints did not fit their buffers");
    }
}

/* Time summed in float32 drifts and at last stalls, so it is asked only about skipped steps. */
static uint64_t ticks_since(const struct collector *collector, const struct array *time,
                            double then_s, double now_s) {
    double grain_s = fabs(now_s) * (time->type == ARRAY_F32 ? FLT_EPSILON : DBL_EPSILON);
    double ticks = round((now_s - then_s) / collector->dt_s);
    return grain_s < collector->dt_s / 4 && ticks > 1 && ticks < MAX_TICKS ? (uint64_t)ticks : 1;
}

static bool judge_world_step(struct collector *collector, const struct data_arrays *data,
                             const struct sorted_pool *pool, uint32_t index, bool reset,
                             struct error *error) {
    struct collect_world *world = collector->worlds[index];
    double now_s = array_real_or(&data->time, index, 0, 0);
    bool went_back = now_s < world->engine_time_s;
    bool engine_reset = went_back && !reset && array_integer_or(&data->diverged, index, 0, 0);
    if ((reset || (went_back && !engine_reset)) &&
        !collector_end_episode(collector, index, error)) {
        return false;
    }
    world->tick = world->frames == 0 ? 0
                                     : world->tick + ticks_since(collector, &data->time,
                                                                 world->engine_time_s, now_s);
    world->engine_time_s = now_s;
    if (world->stopped) {
        return true;
    }
    find_faults(&collector->faults, data, pool, index);
    struct frame_source source = {
        .data = data,
        .world = index,
        .t_s = (double)world->tick * collector->dt_s,
        .rows = pool->rows + pool->starts[index],
        .row_count = pool->starts[index + 1] - pool->starts[index],
        .poses_in_place = pool->poses_in_place,
        .lost = engine_reset,
    };
    if (!frame_judge(collector, &source, error)) {
        return false;
    }
    world->stopped = world->verdict.action != SIMHEALTH_GO_ON;
    return true;
}

static bool check_world_axis(const struct collector *collector, const struct data_arrays *data,
                             struct error *error) {
    for (const struct array_field *field = data_array_fields; field->name; field++) {
        const struct array *array = array_field_in(data, field);
        size_t worlds = array->worlds ? array->worlds : 1;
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
    if (!data_arrays_check(data, &collector->scenery->model, error) ||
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
        if (!judge_world_step(collector, data, &pool, index, reset && reset[index], error)) {
            return false;
        }
        if (invalid) {
            invalid[index] = world->verdict.status == SIMHEALTH_INVALID;
        }
    }
    return true;
}
