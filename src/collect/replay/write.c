/* Packs the model and a world's recent states, and attaches them to its failed episode. */
#include "base/table.h"
#include "client/private_api.h"
#include "collect/collector.h"
#include "collect/replay/format.h"
#include "collect/replay/replay.h"

#include <assert.h>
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
    if (plain->failed || !buf_reserve(out, room)) {
        return error_no_memory(error);
    }
    ZSTD_CCtx *context = ZSTD_createCCtx();
    if (!context) {
        return error_no_memory(error);
    }
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
    size_t size = ZSTD_compress2(context, out->data, room, plain->data, plain->size);
    ZSTD_freeCCtx(context);
    if (ZSTD_isError(size)) {
        return error_no_memory(error);
    }
    assert(size <= room);
    out->size = size;
    return true;
}

static void save_model(void *context) {
    struct saving *saving = context;
    int size = saving->engine->size_model(saving->model);
    if (size <= 0) {
        return;
    }
    void *bytes = buf_extend(&saving->bytes, (size_t)size);
    if (bytes) {
        memset(bytes, 0, (size_t)size);
        saving->engine->save_model(saving->model, NULL, bytes, size);
    }
}

/* Compresses the model, unless it is the one that is packed already. */
static bool pack_if_changed(struct packed_model *packed, const struct buf *model,
                            struct error *error) {
    if (model->size == 0) {
        return error_set(error, ERROR_TOO_LARGE, "the model is too large");
    }
    uint64_t hash = hash_bytes(model->data, model->size);
    if (packed->bytes.size > 0 && hash == packed->hash) {
        return true;
    }
    packed->hash = hash;
    return pack(model, &packed->bytes, error);
}

/* The model is saved afresh each time, since any of it may have been edited. */
static bool pack_model(struct collector *collector, const void *model, struct error *error) {
    struct saving saving = {.engine = &collector->engine, .model = model};
    bool ok = engine_guard(save_model, &saving, error);
    if (ok) {
        ok = pack_if_changed(&collector->packed_model, &saving.bytes, error);
    }
    buf_free(&saving.bytes);
    return ok;
}

static void put_header(struct buf *out, const struct collector *collector,
                       const struct collect_world *world, const char *world_json) {
    const struct state_ring *ring = &world->instance->ring;
    json_begin_object(out, NULL);
    json_put_string(out, "engine", collector->engine.name);
    json_put_number(out, "dt_s", collector->dt_s);
    json_put_integer(out, "steps", ring->count);
    json_put_integer(out, "state_size", (int64_t)ring->state_size);
    json_put_integer(out, "state_signature", collector->engine.state_integration);
    json_put_bool(out, "from_start", ring->count == world->frames);
    policy_put_json(out, "policy", collector->policy);
    json_put_raw(out, "world", world_json);
    json_end_object(out);
}

static bool pack_states(const struct collector *collector, uint32_t index, struct buf *out,
                        struct error *error) {
    const struct collect_world *world = collector->worlds[index];
    const struct state_ring *ring = &world->instance->ring;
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
    for (uint32_t age = ring->count; age-- > 0;) {
        buf_put(&plain, state_ring_back(ring, age), state_ring_entry_bytes(ring->state_size));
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
    if (!simhealth_attach(collector->run, index, name, bytes->data, bytes->size, &refusal)) {
        return client_import_error(&refusal, error);
    }
    return true;
}

/* `states` is scratch, which the caller frees. */
static bool pack_and_attach(struct collector *collector, uint32_t index, struct buf *states,
                            struct error *error) {
    const struct instance *instance = collector->worlds[index]->instance;
    if (instance->ring.count == 0) {
        return error_set(error, ERROR_NO_STATES, "it failed before any of its states was seen");
    }
    if (!pack_model(collector, instance->bound.model, error) ||
        !pack_states(collector, index, states, error) ||
        !attach(collector, index, REPLAY_MODEL_NAME, &collector->packed_model.bytes, error)) {
        return false;
    }
    return attach(collector, index, REPLAY_STATES_NAME, states, error);
}

void replay_attach(struct collector *collector, uint32_t index) {
    assert(collector->replays && collector->worlds[index]->verdict.just_failed);
    struct buf states = {0};
    struct error error;
    bool ok = pack_and_attach(collector, index, &states, &error);
    buf_free(&states);
    if (!ok && collector->log) {
        error_context(&error, "world %u will have no replay", index);
        collector->log(collector->log_context, error.message);
    }
}
