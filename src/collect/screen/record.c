/*
 * A record holds only the geoms that its step's verdict can depend on. The others keep a pose that
 * is NaN, which has no width and crosses nothing.
 *
 * Each contact is its row in the pool, then its fields. Each geom is its number, its poses with the
 * oldest first, then its fields.
 */
#include "collect/screen/record.h"

#include "collect/stepping/pool.h"
#include "engines/described/rotation.h"

#include <math.h>
#include <stdlib.h>

#define MAX_POSE_WORDS 12

struct unpacking {
    struct collector *collector;
    const struct screen_mirror *mirror;
    struct screen_record record;
    uint32_t reasons; /* for which it has fields */
    const uint32_t *contacts;
    const uint32_t *geoms;
    const uint32_t *end;
    uint32_t contact_count;
    uint32_t geom_count;
    uint32_t pose_count;
    size_t contact_words;
    size_t geom_words;
};

static bool has_field(const struct unpacking *unpacking, const struct screen_field *field) {
    return !field->when || field->when & unpacking->reasons;
}

static uint32_t *field_row(const struct unpacking *unpacking, const struct screen_field *field,
                           size_t row) {
    return (uint32_t *)array_row(&field->array, unpacking->record.world, row);
}

static const uint32_t *put_row(const struct unpacking *unpacking, const struct screen_field *field,
                               size_t row, const uint32_t *words) {
    uint32_t *out = field_row(unpacking, field, row);
    for (uint32_t column = 0; column < field->array.columns; column++) {
        out[column] = words[column];
    }
    return words + field->array.columns;
}

static double *mirror_pos(const struct screen_mirror *mirror, uint32_t geom) {
    return (double *)array_row(&mirror->data.geom_xpos, 0, geom);
}

static double *mirror_mat(const struct screen_mirror *mirror, uint32_t geom) {
    return (double *)array_row(&mirror->data.geom_xmat, 0, geom);
}

void screen_put_pose(const struct screen_mirror *mirror, uint32_t geom, const float *pose) {
    double numbers[MAX_POSE_WORDS] = {0};
    for (uint32_t i = 0; i < mirror->pose_words; i++) {
        numbers[i] = pose[i];
    }
    memcpy(mirror_pos(mirror, geom), numbers, 3 * sizeof(double));
    if (mirror->pose_words == MAX_POSE_WORDS) {
        memcpy(mirror_mat(mirror, geom), numbers + 3, 9 * sizeof(double));
    } else {
        rotation_from_quat(numbers + 3, mirror_mat(mirror, geom));
    }
}

static bool refuse(const struct unpacking *unpacking, struct error *error) {
    return error_set(error, ERROR_BAD_ARRAY, "the device's record of world %u is damaged",
                     unpacking->record.world);
}

/* Finds the record's parts, and checks that they lie in the ring and fit the mirror. */
static bool find_parts(struct unpacking *unpacking, bool is_held, struct error *error) {
    const struct screen_mirror *mirror = unpacking->mirror;
    const struct screen_record *record = &unpacking->record;
    if (record->room < SCREEN_RECORD_WORDS) {
        return refuse(unpacking, error);
    }
    uint32_t entry = record->words[SCREEN_RECORD_ENTRY];
    unpacking->reasons = is_held ? 0 : entry & SCREEN_REASONS;
    unpacking->contact_count = entry >> SCREEN_REASON_BITS;
    unpacking->geom_count = record->words[SCREEN_RECORD_GEOMS];
    unpacking->pose_count = record->words[SCREEN_RECORD_POSES];
    unpacking->contact_words = 1;
    unpacking->geom_words = 1 + (size_t)unpacking->pose_count * mirror->pose_words;
    size_t words = SCREEN_RECORD_WORDS;
    for (size_t i = 0; i < mirror->field_count; i++) {
        const struct screen_field *field = &mirror->fields[i];
        if (!has_field(unpacking, field)) {
            continue;
        }
        if (field->scope == SCREEN_OF_WORLD) {
            words += field->array.rows * field->array.columns;
        } else if (field->scope == SCREEN_OF_CONTACT) {
            unpacking->contact_words += field->array.columns;
        } else {
            unpacking->geom_words += field->array.columns;
        }
    }
    uint32_t geoms = unpacking->collector->cache->geom_count;
    size_t geoms_at = words + unpacking->contact_count * unpacking->contact_words;
    if ((unpacking->pose_count != 1 && unpacking->pose_count != 3) ||
        unpacking->contact_count > mirror->data.contact.dist.rows ||
        unpacking->geom_count > geoms ||
        geoms_at + unpacking->geom_count * unpacking->geom_words > record->room) {
        return refuse(unpacking, error);
    }
    unpacking->contacts = record->words + words;
    unpacking->geoms = record->words + geoms_at;
    unpacking->end = unpacking->geoms + unpacking->geom_count * unpacking->geom_words;
    for (uint32_t i = 0; i < unpacking->geom_count; i++) {
        if (unpacking->geoms[i * unpacking->geom_words] >= geoms) {
            return refuse(unpacking, error);
        }
    }
    return true;
}

static int compare_keys(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left;
    uint64_t b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

/* Threads add contacts to a record in any order, and ties go by their order in the pool. */
static bool put_contacts(const struct unpacking *unpacking, struct error *error) {
    uint32_t count = unpacking->contact_count;
    struct buf *scratch = &unpacking->collector->pool_rows;
    if (!buf_try_reserve(scratch, (count + 1) * sizeof(uint64_t))) {
        return error_no_memory(error);
    }
    uint64_t *keys = (uint64_t *)scratch->data;
    bool in_order = true;
    for (uint32_t i = 0; i < count; i++) {
        keys[i] = (uint64_t)unpacking->contacts[i * unpacking->contact_words] << 32 | i;
        in_order &= i == 0 || keys[i - 1] < keys[i];
    }
    if (!in_order) {
        qsort(keys, count, sizeof *keys, compare_keys);
    }
    const uint32_t *column = unpacking->contacts + 1;
    for (size_t i = 0; i < unpacking->mirror->field_count; i++) {
        const struct screen_field *field = &unpacking->mirror->fields[i];
        if (field->scope != SCREEN_OF_CONTACT || !has_field(unpacking, field)) {
            continue;
        }
        for (uint32_t row = 0; row < count; row++) {
            put_row(unpacking, field, row, column + (uint32_t)keys[row] * unpacking->contact_words);
        }
        column += field->array.columns;
    }
    return true;
}

static size_t row_for_geom(const struct model_cache *cache, uint32_t scope, uint32_t geom) {
    if (scope == SCREEN_OF_GEOM) {
        return geom;
    }
    uint32_t body = cache->filter.geoms[geom].body;
    return scope == SCREEN_OF_BODY ? body : cache->bodies[body].root;
}

static void put_fields(const struct unpacking *unpacking) {
    const struct screen_mirror *mirror = unpacking->mirror;
    const uint32_t *words = unpacking->record.words + SCREEN_RECORD_WORDS;
    size_t column = 1 + (size_t)unpacking->pose_count * mirror->pose_words;
    for (size_t i = 0; i < mirror->field_count; i++) {
        const struct screen_field *field = &mirror->fields[i];
        if (field->scope == SCREEN_OF_CONTACT || !has_field(unpacking, field)) {
            continue;
        }
        if (field->scope == SCREEN_OF_WORLD) {
            for (size_t row = 0; row < field->array.rows; row++) {
                words = put_row(unpacking, field, row, words);
            }
            continue;
        }
        for (uint32_t at = 0; at < unpacking->geom_count; at++) {
            const uint32_t *geom = unpacking->geoms + at * unpacking->geom_words;
            size_t row = row_for_geom(unpacking->collector->cache, field->scope, *geom);
            put_row(unpacking, field, row, geom + column);
        }
        column += field->array.columns;
    }
}

/* Leaves the latest poses in the mirror, and shows the sweep those that it missed. */
static void put_poses(const struct unpacking *unpacking) {
    const struct screen_mirror *mirror = unpacking->mirror;
    struct collect_world *world = unpacking->collector->worlds[unpacking->record.world];
    struct poses poses = {.pos = mirror_pos(mirror, 0), .mat = mirror_mat(mirror, 0)};
    for (size_t pose = 0; pose < unpacking->pose_count; pose++) {
        for (uint32_t at = 0; at < unpacking->geom_count; at++) {
            const uint32_t *geom = unpacking->geoms + at * unpacking->geom_words;
            float numbers[MAX_POSE_WORDS];
            memcpy(numbers, geom + 1 + pose * mirror->pose_words,
                   mirror->pose_words * sizeof(float));
            screen_put_pose(mirror, *geom, numbers);
        }
        if (pose + 1 < unpacking->pose_count && world->shape_set->shapes) {
            sweep_world_recall(world->cache->sweep, world->sweep, world->shape_set->shapes, poses);
        }
    }
}

static void blank_row(const struct unpacking *unpacking, const struct screen_field *field,
                      size_t row) {
    uint32_t *out = field_row(unpacking, field, row);
    for (uint32_t column = 0; column < field->array.columns; column++) {
        out[column] = field->blank;
    }
}

static void blank_mirror(const struct unpacking *unpacking) {
    const struct screen_mirror *mirror = unpacking->mirror;
    for (size_t i = 0; i < mirror->field_count; i++) {
        const struct screen_field *field = &mirror->fields[i];
        if (field->lasts || field->scope == SCREEN_OF_CONTACT || !has_field(unpacking, field)) {
            continue;
        }
        for (size_t row = 0; field->scope == SCREEN_OF_WORLD && row < field->array.rows; row++) {
            blank_row(unpacking, field, row);
        }
        for (uint32_t at = 0; field->scope != SCREEN_OF_WORLD && at < unpacking->geom_count; at++) {
            uint32_t geom = unpacking->geoms[at * unpacking->geom_words];
            blank_row(unpacking, field,
                      row_for_geom(unpacking->collector->cache, field->scope, geom));
        }
    }
    for (uint32_t at = 0; at < unpacking->geom_count; at++) {
        uint32_t geom = unpacking->geoms[at * unpacking->geom_words];
        /* All ones is a NaN. */
        memset(mirror_pos(mirror, geom), 0xff, 3 * sizeof(double));
        memset(mirror_mat(mirror, geom), 0xff, 9 * sizeof(double));
    }
}

static bool unpack(const struct unpacking *unpacking, struct error *error) {
    if (!put_contacts(unpacking, error)) {
        return false;
    }
    put_fields(unpacking);
    put_poses(unpacking);
    return true;
}

static struct frame_source source_of(const struct unpacking *unpacking) {
    return (struct frame_source){
        .data = &unpacking->mirror->data,
        .world = unpacking->record.world,
        .row_count = unpacking->contact_count,
        .poses_in_place = true,
    };
}

static struct unpacking record_after(const struct unpacking *before) {
    struct screen_record record = before->record;
    record.room -= (size_t)(before->end - record.words);
    record.words = before->end;
    return (struct unpacking){before->collector, before->mirror, .record = record};
}

/*
 * The held steps are the world's latest, so its time ends as it was. The world has fewer frames
 * only if some were reported lost, or went to a run with another time step; the sweep has then
 * restarted.
 */
static bool sweep_held(const struct unpacking *after, uint64_t *judged_steps, struct error *error) {
    struct collector *collector = after->collector;
    struct collect_world *world = collector->worlds[after->record.world];
    uint32_t count = after->record.words[SCREEN_RECORD_HELD];
    if (world->stopped || count > world->frames) {
        return true;
    }
    struct unpacking held = *after;
    for (uint32_t left = count; left > 0; left--) {
        held = record_after(&held);
        if (!find_parts(&held, true, error) || !unpack(&held, error)) {
            return false;
        }
        double tick_before = (double)world->tick - left;
        struct frame_source source = source_of(&held);
        source.only_sweep = true;
        source.t_s = (tick_before + 1) * collector->dt_s;
        world->t_s = tick_before * collector->dt_s;
        bool swept = frame_judge(collector, &source, error);
        world->t_s = source.t_s;
        blank_mirror(&held);
        if (!swept) {
            return false;
        }
        *judged_steps += (held.record.words[SCREEN_RECORD_ENTRY] & SCREEN_REASONS) == 0;
    }
    return true;
}

bool screen_judge_record(struct collector *collector, const struct screen_mirror *mirror,
                         struct screen_record record, uint64_t *judged_steps, struct error *error) {
    struct unpacking unpacking = {collector, mirror, .record = record};
    if (!find_parts(&unpacking, false, error) || !sweep_held(&unpacking, judged_steps, error) ||
        !unpack(&unpacking, error)) {
        return false;
    }
    ++*judged_steps;
    struct collect_world *world = collector->worlds[record.world];
    float before_s = screen_float(record.words[SCREEN_RECORD_TIME_BEFORE]);
    if (!isnan(before_s)) {
        world->engine_time_s = before_s;
    }
    uint32_t reasons = unpacking.reasons;
    world->stale |= (reasons & SCREEN_RESIZED) != 0;
    if (reasons & SCREEN_MOVED) {
        faults_add(&collector->faults, SIMHEALTH_DATA_GAP,
                   "fixed geoms were moved or resized after watch(), so scan() may miss crossings");
    }
    struct frame_source source = source_of(&unpacking);
    source.cannot_cross = !(reasons & (SCREEN_FRESH | SCREEN_UNSCREENED | SCREEN_SUNK));
    source.is_finite = !(reasons & SCREEN_BAD_NUMBER);
    bool judged =
        pool_judge_world(collector, source, record.words[SCREEN_RECORD_WANTED], false, error);
    collector->faults.count = 0;
    blank_mirror(&unpacking);
    return judged;
}
