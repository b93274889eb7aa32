/* Parses a replay's states, trusting none of their bytes. */
#include "collect/replay/format.h"
#include "collect/stepping/state_ring.h"

#include <assert.h>
#include <math.h>

/* 0 unless it is a whole number from 1 to INT_MAX. */
static int read_count(const cJSON *header, const char *key) {
    double value = json_get_number(header, key);
    if (value >= 1 && value <= INT_MAX && value == floor(value)) {
        return (int)value;
    }
    return 0;
}

bool replay_read_header(struct cursor *cursor, struct replay *replay, uint32_t *version,
                        struct error *error) {
    const uint8_t *magic = cursor_bytes(cursor, REPLAY_MAGIC_BYTES);
    if (!magic || memcmp(magic, REPLAY_MAGIC, REPLAY_MAGIC_BYTES) != 0) {
        return error_set(error, ERROR_BAD_REPLAY, "it is not a replay's states");
    }
    *version = cursor_u32(cursor);
    uint32_t size = cursor_u32(cursor);
    const uint8_t *text = cursor_bytes(cursor, size);
    if (*version > REPLAY_VERSION_PATCHED) {
        return error_set(error, ERROR_BAD_REPLAY, "its format, %u, needs a newer simhealth",
                         *version);
    }
    if (cursor->failed) {
        return error_set(error, ERROR_BAD_REPLAY, "it is cut short");
    }
    replay->header = json_parse((const char *)text, size, error);
    if (!replay->header) {
        error->code = ERROR_BAD_REPLAY;
        return false;
    }
    replay->engine = json_get_string(replay->header, "engine");
    replay->recorded_by = json_get_string(replay->header, "recorded_by");
    replay->recorded_world = json_get(replay->header, "world");
    replay->state_signature = read_count(replay->header, "state_signature");
    replay->step_count = (size_t)read_count(replay->header, "steps");
    replay->state_size = (size_t)read_count(replay->header, "state_size");
    bool complete = replay->state_signature > 0 && replay->step_count > 0 &&
                    replay->state_size > 0 && replay->engine &&
                    cJSON_IsObject(json_get(replay->recorded_world, "failure")) &&
                    cJSON_IsObject(json_get(replay->header, "policy")) &&
                    json_get_number(replay->header, "dt_s") > 0;
    if (!complete) {
        return error_set(error, ERROR_BAD_REPLAY, "its header is incomplete");
    }
    return true;
}

static bool read_steps(struct cursor *cursor, struct replay *replay, uint32_t version,
                       struct error *error) {
    if (version > REPLAY_VERSION_WHOLE) {
        return error_set(error, ERROR_BAD_REPLAY, "it has not been joined with its model");
    }
    size_t step_bytes = state_ring_entry_bytes(replay->state_size);
    assert(replay->step_count > 0 && replay->state_size > 0);
    if (cursor->left % step_bytes != 0 || cursor->left / step_bytes != replay->step_count) {
        return error_set(error, ERROR_BAD_REPLAY,
                         "it does not hold the %zu steps that its header names",
                         replay->step_count);
    }
    size_t state_bytes = replay->state_size * sizeof(double);
    replay->steps = calloc(replay->step_count, sizeof *replay->steps);
    replay->states = calloc(replay->step_count, state_bytes);
    if (!replay->steps || !replay->states) {
        return error_no_memory(error);
    }
    for (size_t i = 0; i < replay->step_count; i++) {
        replay->steps[i].t_s = cursor_f64(cursor);
        replay->steps[i].recorded_depth_m = cursor_f64(cursor);
        replay->steps[i].depth_m = NAN;
        memcpy(replay->states + i * replay->state_size, cursor_bytes(cursor, state_bytes),
               state_bytes);
    }
    return true;
}

static struct replay *parse(const struct buf *plain, struct error *error) {
    struct replay *replay = calloc(1, sizeof *replay);
    if (!replay) {
        error_no_memory(error);
        return NULL;
    }
    struct cursor cursor = {.at = plain->data, .left = plain->size};
    uint32_t version = 0;
    if (!replay_read_header(&cursor, replay, &version, error) ||
        !read_steps(&cursor, replay, version, error)) {
        replay_free(replay);
        return NULL;
    }
    assert(cursor.left == 0 && !cursor.failed);
    return replay;
}

struct replay *replay_read(const void *bytes, size_t size, struct error *error) {
    struct replay *replay = NULL;
    struct buf plain = {0};
    if (replay_unpack(bytes, size, &plain, error)) {
        replay = parse(&plain, error);
    }
    buf_free(&plain);
    if (!replay) {
        error_context(error, "%s", REPLAY_STATES_NAME);
    }
    return replay;
}

void replay_free(struct replay *replay) {
    if (replay) {
        cJSON_Delete(replay->header);
        free(replay->steps);
        free(replay->states);
        free(replay->world_json);
        free(replay);
    }
}
