#include "base/table.h"
#include "client/inspect.h"
#include "collect/collector.h"
#include "collect/replay/format.h"
#include "collect/replay/replay.h"

#include <zstd.h>

/* The simulation waits for this, so speed counts for more than size. */
#define COMPRESSION_LEVEL 1

struct saving {
    const struct engine *engine;
    const void *model;
    struct buf bytes;
};

static bool pack(const struct buf *plain, struct buf *out, struct error *error) {
    size_t room = ZSTD_compressBound(plain->size);
    buf_clear(out);
    ZSTD_CCtx *context = plain->failed || !buf_reserve(out, room) ? NULL : ZSTD_createCCtx();
    if (!context) {
        return error_no_memory(error);
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, out->data, room, plain->data, plain->size);
    ZSTD_freeCCtx(context);
    out->size = ZSTD_isError(size) ? 0 : size;
    return out->size > 0 || error_no_memory(error);
}

static void save_model(void *context) {
    struct saving *saving = context;
    int size = saving->engine->size_model(saving->model);
    void *bytes = size > 0 ? buf_extend(&saving->bytes, (size_t)size) : NULL;
    if (bytes) {
        memset(bytes, 0, (size_t)size);
        saving->engine->save_model(saving->model, NULL, bytes, size);
    }
}

/* The model is saved afresh each time, since any of it may have been edited. */
static bool pack_model(struct collector *collector, const void *model, struct error *error) {
    struct packed_model *packed = &collector->packed_model;
    struct saving saving = {.engine = &collector->engine, .model = model};
    bool ok =
        engine_guard(save_model, &saving, error) &&
        (saving.bytes.size > 0 || error_set(error, ERROR_TOO_LARGE, "the model is too large"));
    if (ok) {
        uint64_t hash = hash_bytes(saving.bytes.data, saving.bytes.size);
        if (packed->bytes.size == 0 || hash != packed->hash) {
            ok = pack(&saving.bytes, &packed->bytes, error);
            packed->hash = hash;
        }
    }
    buf_free(&saving.bytes);
    return ok;
}

static void put_header(struct buf *out, const struct collector *collector,
                       const struct collect_world *world, const char *world_json) {
    const struct history *history = &world->instance->history;
    json_begin_object(out, NULL);
    json_put_string(out, "engine", collector->engine.name);
    json_put_number(out, "dt_s", collector->dt_s);
    json_put_integer(out, "steps", history->count);
    json_put_integer(out, "state_size", (int64_t)history->state_size);
    json_put_integer(out, "state_signature", collector->engine.state_integration);
    json_put_bool(out, "from_start", history->count == world->frames);
    policy_put_json(out, "policy", collector->policy);
    json_put_raw(out, "world", world_json);
    json_end_object(out);
}

static bool pack_states(const struct collector *collector, uint32_t index, struct buf *out,
                        struct error *error) {
    const struct collect_world *world = collector->worlds[index];
    const struct history *history = &world->instance->history;
    simhealth_error refusal;
    char *world_json = simhealth_world_json(collector->run, index, &refusal);
    if (!world_json) {
        return client_import_error(&refusal, error);
    }
    struct buf header = {0};
    put_header(&header, collector, world, world_json);
    struct buf plain = {0};
    buf_put(&plain, REPLAY_MAGIC, REPLAY_MAGIC_BYTES);
    buf_put_u32(&plain, REPLAY_VERSION);
    buf_put_u32(&plain, (uint32_t)header.size);
    buf_put(&plain, header.data, header.size);
    for (uint32_t age = history->count; age-- > 0;) {
        buf_put(&plain, history_back(history, age), history_entry_bytes(history->state_size));
    }
    plain.failed |= header.failed;
    bool ok = pack(&plain, out, error);
    buf_free(&plain);
    buf_free(&header);
    free(world_json);
    return ok;
}

static bool attach(const struct collector *collector, uint32_t index, const char *name,
                   const struct buf *bytes, struct error *error) {
    simhealth_error refusal;
    return simhealth_attach(collector->run, index, name, bytes->data, bytes->size, &refusal) ||
           client_import_error(&refusal, error);
}

void replay_attach(struct collector *collector, uint32_t index) {
    const struct instance *instance = collector->worlds[index]->instance;
    struct buf states = {0};
    struct error error;
    bool ok = (instance->history.count > 0 ||
               error_set(&error, ERROR_NO_STATES, "it failed before any of its states was seen")) &&
              pack_model(collector, instance->bound.model, &error) &&
              pack_states(collector, index, &states, &error) &&
              attach(collector, index, REPLAY_MODEL_NAME, &collector->packed_model.bytes, &error) &&
              attach(collector, index, REPLAY_STATES_NAME, &states, &error);
    buf_free(&states);
    if (!ok && collector->log) {
        error_context(&error, "world %u will have no replay", index);
        collector->log(collector->log_context, error.message);
    }
}
