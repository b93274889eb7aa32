/* Packs the model and a world's recent states, and attaches them to its failed episode. */
#include "collect/replay/write.h"

#include "collect/replay/format.h"
#include "collect/replay/model_diff.h"

#include <assert.h>
#include <math.h>

/* How many states a replay has, unless its failure takes longer. */
#define REPLAY_STEPS 100
/* A longer dwell or hold is kept whole, up to this many, or its failure could not recur. */
#define REPLAY_MAX_STEPS 10000
/* Scratch up to this size is kept for the next failure, which spares it the page faults. */
#define KEPT_SCRATCH_BYTES ((size_t)1 << 20)

struct replay_writer {
    struct model_diff diff;
    ZSTD_CCtx *context;
    struct buf plain;
    struct buf packed;
};

void replay_writer_free(struct replay_writer *writer) {
    if (writer) {
        model_diff_free(&writer->diff);
        ZSTD_freeCCtx(writer->context);
        buf_free(&writer->plain);
        buf_free(&writer->packed);
        free(writer);
    }
}

uint32_t replay_steps_wanted(const struct collector *collector) {
    const struct policy *policy = collector->policy;
    double dwell_s = policy->dwell_s;
    for (uint32_t i = 0; i < policy->override_count; i++) {
        /* fmax skips the NaN of an override that sets no dwell. */
        dwell_s = fmax(dwell_s, policy->overrides[i].dwell_s);
    }
    double to_fail = larger(ceil(dwell_s / collector->dt_s), policy->hard_checks) + 2;
    to_fail = larger(to_fail, gauge_steps_to_recur(policy, collector->dt_s));
    return (uint32_t)smaller(larger(REPLAY_STEPS, to_fail), REPLAY_MAX_STEPS);
}

static void put_header(struct buf *out, const struct collector *collector,
                       const struct replay_source *source, const char *world_json) {
    const struct collect_world *world = collector->worlds[source->index];
    const struct state_ring *ring = source->ring;
    json_begin_object(out, NULL);
    json_put_string(out, "engine", source->engine_name);
    if (!world->instance) {
        json_put_string(out, "recorded_by", collector->engine.name);
    }
    json_put_number(out, "dt_s", collector->dt_s);
    json_put_integer(out, "steps", ring->count);
    json_put_integer(out, "state_size", (int64_t)ring->state_size);
    json_put_integer(out, "state_signature", collector->engine.state_integration);
    json_put_bool(out, "from_start", ring->count == world->frames);
    policy_put_json(out, "policy", collector->policy);
    json_put_raw(out, "world", world_json);
    json_end_object(out);
}

/* Most numbers stay as they were from step to step, and the others change in their low bytes. */
static void put_steps(struct buf *out, const struct state_ring *ring) {
    size_t step_bytes = state_ring_entry_bytes(ring->state_size);
    size_t words = ring->count * (step_bytes / sizeof(uint64_t));
    if (!buf_reserve(out, words * (1 + sizeof(uint64_t)))) {
        return;
    }
    uint8_t *length = out->data + out->size;
    uint8_t *end = length + words;
    const uint8_t *before = NULL;
    for (uint32_t age = ring->count; age-- > 0;) {
        const uint8_t *step = (const uint8_t *)state_ring_back(ring, age);
        for (size_t at = 0; at < step_bytes; at += sizeof(uint64_t), length++) {
            uint64_t change = load_u64(step + at);
            if (before) {
                change ^= load_u64(before + at);
            }
            *length = 0;
            if (change != 0) {
                *length = (uint8_t)(8 - __builtin_clzll(change) / 8);
                memcpy(end, &change, sizeof change);
                end += *length;
            }
        }
        before = step;
    }
    out->size = (size_t)(end - out->data);
}

static bool put_states(struct buf *out, const struct collector *collector,
                       const struct replay_source *source, struct error *error) {
    const struct model_diff *diff = &collector->replay_writer->diff;
    simhealth_error refusal;
    char *world_json = simhealth_world_json(collector->run, source->index, &refusal);
    if (!world_json) {
        return client_import_error(&refusal, error);
    }
    struct buf header = {0};
    put_header(&header, collector, source, world_json);
    buf_put(out, REPLAY_MAGIC, REPLAY_MAGIC_BYTES);
    buf_put_u32(out, REPLAY_VERSION_PATCHED);
    buf_put_u32(out, (uint32_t)header.size);
    buf_put(out, header.data, header.size);
    out->failed |= header.failed;
    buf_free(&header);
    free(world_json);

    buf_put_u64(out, diff->base_hash);
    buf_put_u64(out, diff->bulk_hash);
    buf_put_u64(out, 0);
    size_t start = out->size;
    model_diff_put_model(diff, out);
    uint64_t patch_bytes = out->size - start;
    if (!buf_check(out, error)) {
        return false;
    }
    memcpy(out->data + start - sizeof patch_bytes, &patch_bytes, sizeof patch_bytes);
    put_steps(out, source->ring);
    return buf_check(out, error);
}

static bool pack_and_attach(const struct collector *collector, struct client_attachment attachment,
                            int level, const struct buf *plain, struct error *error) {
    struct replay_writer *writer = collector->replay_writer;
    if (!replay_pack(writer->context, level, plain, &writer->packed, error)) {
        return false;
    }
    return client_attach(collector->run, attachment, writer->packed.data, writer->packed.size,
                         error);
}

static bool attach_all(const struct collector *collector, const struct replay_source *source,
                       struct error *error) {
    uint32_t index = source->index;
    const struct model_diff *diff = &collector->replay_writer->diff;
    struct buf *plain = &collector->replay_writer->plain;
    struct client_attachment base = {index, REPLAY_MODEL_NAME, diff->base_hash};
    if (!client_attach_again(collector->run, base) &&
        !pack_and_attach(collector, base, REPLAY_MODEL_LEVEL, &diff->base, error)) {
        return false;
    }
    struct client_attachment bulk = {index, REPLAY_BULK_NAME, diff->bulk_hash};
    if (bulk.hash != 0 && !client_attach_again(collector->run, bulk)) {
        buf_clear(plain);
        buf_put_u64(plain, bulk.hash);
        model_diff_put_bulk(diff, plain);
        if (!pack_and_attach(collector, bulk, REPLAY_MODEL_LEVEL, plain, error)) {
            return false;
        }
    }
    buf_clear(plain);
    if (!put_states(plain, collector, source, error)) {
        return false;
    }
    struct client_attachment states = {index, REPLAY_STATES_NAME,
                                       replay_hash(plain->data, plain->size, 0)};
    return pack_and_attach(collector, states, REPLAY_STATES_LEVEL, plain, error);
}

static void trim(struct buf *scratch) {
    if (scratch->capacity > KEPT_SCRATCH_BYTES) {
        buf_free(scratch);
    }
}

bool replay_write(struct collector *collector, const struct replay_source *source,
                  struct error *error) {
    if (!collector->replay_writer) {
        collector->replay_writer = calloc(1, sizeof *collector->replay_writer);
    }
    struct replay_writer *writer = collector->replay_writer;
    if (!writer) {
        return error_no_memory(error);
    }
    if (!writer->context) {
        writer->context = ZSTD_createCCtx();
    }
    const struct model_cache *cache = collector->worlds[source->index]->cache;
    if (!model_diff_update(&writer->diff, cache, source->instance, error)) {
        return false;
    }
    bool ok = attach_all(collector, source, error);
    trim(&writer->plain);
    trim(&writer->packed);
    return ok;
}

void replay_log_loss(const struct collector *collector, uint32_t index, struct error *error) {
    if (collector->log) {
        error_context(error, "world %u will have no replay", index);
        collector->log(collector->log_context, error->message);
    }
}

static bool write_own_states(struct collector *collector, uint32_t index, uint64_t *bulk_stamp,
                             struct error *error) {
    const struct instance *instance = collector->worlds[index]->instance;
    if (instance->ring.count == 0) {
        return error_set(error, ERROR_NO_STATES, "it failed before any of its states was seen");
    }
    bool wanted;
    if (!client_offer_attachment(collector->run, index, REPLAY_STATES_NAME, &wanted, error)) {
        return false;
    }
    if (!wanted) {
        return true;
    }
    struct replay_source source = {index, &instance->bound, collector->engine.name,
                                   &instance->ring};
    if (!replay_write(collector, &source, error)) {
        return false;
    }
    const struct model_diff *diff = &collector->replay_writer->diff;
    *bulk_stamp = diff->base_hash ^ diff->bulk_hash;
    return true;
}

uint64_t replay_attach(struct collector *collector, uint32_t index) {
    assert(collector->replays && collector->worlds[index]->verdict.just_failed);
    struct error error;
    uint64_t bulk_stamp = 0;
    if (!write_own_states(collector, index, &bulk_stamp, &error)) {
        replay_log_loss(collector, index, &error);
    }
    return bulk_stamp;
}
