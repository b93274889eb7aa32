/* Turns a failure's attachments into a pair that stands alone, trusting none of their bytes. */
#include "collect/replay/format.h"
#include "collect/replay/patch.h"
#include "collect/stepping/state_ring.h"

#include <stdlib.h>

struct assembly {
    struct buf states; /* as attached, unpacked */
    struct buf source; /* the base, and then the bulk that differs */
    struct buf bulk_patch;
    struct buf bulk;
    struct buf whole_model;
    struct buf whole_states;
    struct replay *replay; /* only its header */
    struct cursor patch;
    uint64_t base_hash;
    uint64_t bulk_hash;
};

/* Each number is its predecessor in the step before, with some low bytes changed. */
static bool expand_steps(struct cursor *cursor, const struct replay *replay, struct buf *out,
                         struct error *error) {
    size_t step_bytes = state_ring_entry_bytes(replay->state_size);
    if (replay->step_count > (REPLAY_MAX_UNPACKED_BYTES - out->size) / step_bytes) {
        return error_set(error, ERROR_BAD_REPLAY, "it unpacks to more than 2 GiB");
    }
    size_t step_words = step_bytes / sizeof(uint64_t);
    size_t words = replay->step_count * step_words;
    const uint8_t *lengths = cursor_bytes(cursor, words);
    for (size_t i = 0; lengths && i < words && !out->failed; i++) {
        const uint8_t *bytes = cursor_bytes(cursor, lengths[i]);
        uint64_t word = 0;
        if (cursor->failed || lengths[i] > sizeof word) {
            cursor->failed = true;
            break;
        }
        memcpy(&word, bytes, lengths[i]);
        if (i >= step_words) {
            word ^= load_u64(out->data + out->size - step_bytes);
        }
        buf_put_u64(out, word);
    }
    if (!buf_check(out, error)) {
        return false;
    }
    if (cursor->failed || cursor->left > 0) {
        return error_set(error, ERROR_BAD_REPLAY,
                         "it does not hold the %zu steps that its header names",
                         replay->step_count);
    }
    return true;
}

/* Leaves `whole_states` empty if they stand alone already. */
static bool read_states(struct assembly *assembly, const struct buf *packed, struct error *error) {
    struct buf *states = &assembly->states;
    if (!replay_unpack(packed->data, packed->size, states, error)) {
        return false;
    }
    struct cursor cursor = {.at = states->data, .left = states->size};
    uint32_t version = 0;
    if (!replay_read_header(&cursor, assembly->replay, &version, error)) {
        return false;
    }
    if (version != REPLAY_VERSION_PATCHED) {
        return true;
    }
    struct buf *out = &assembly->whole_states;
    size_t after_version = REPLAY_MAGIC_BYTES + sizeof version;
    buf_put(out, REPLAY_MAGIC, REPLAY_MAGIC_BYTES);
    buf_put_u32(out, REPLAY_VERSION_WHOLE);
    buf_put(out, states->data + after_version, states->size - cursor.left - after_version);
    assembly->base_hash = cursor_u64(&cursor);
    assembly->bulk_hash = cursor_u64(&cursor);
    assembly->patch.left = cursor_u64(&cursor);
    assembly->patch.at = cursor_bytes(&cursor, assembly->patch.left);
    if (cursor.failed) {
        return error_set(error, ERROR_BAD_REPLAY, "it is cut short");
    }
    return expand_steps(&cursor, assembly->replay, out, error);
}

static bool read_base(struct assembly *assembly, const struct buf *packed, struct error *error) {
    struct buf *base = &assembly->source;
    if (!replay_unpack(packed->data, packed->size, base, error)) {
        return false;
    }
    if (replay_hash(base->data, base->size, 0) != assembly->base_hash) {
        return error_set(error, ERROR_BAD_REPLAY, "it is not the one that goes with these states");
    }
    return true;
}

static bool read_bulk(struct assembly *assembly, const struct buf *packed, struct error *error) {
    if (packed->size == 0) {
        return error_set(error, ERROR_BAD_REPLAY, "it is missing, and these states need it");
    }
    if (!replay_unpack(packed->data, packed->size, &assembly->bulk_patch, error)) {
        return false;
    }
    struct cursor patch = {.at = assembly->bulk_patch.data, .left = assembly->bulk_patch.size};
    if (cursor_u64(&patch) != assembly->bulk_hash) {
        return error_set(error, ERROR_BAD_REPLAY, "it is not the one that goes with these states");
    }
    if (!patch_apply(patch, &assembly->source, &assembly->bulk, error)) {
        return false;
    }
    buf_put(&assembly->source, assembly->bulk.data, assembly->bulk.size);
    return buf_check(&assembly->source, error);
}

static bool assemble(struct assembly *assembly, struct buf *model, struct buf *states,
                     const struct buf *bulk, struct error *error) {
    if (!read_states(assembly, states, error)) {
        return error_context(error, "%s", REPLAY_STATES_NAME);
    }
    if (assembly->whole_states.size == 0) {
        return true;
    }
    if (!read_base(assembly, model, error)) {
        return error_context(error, "%s", REPLAY_MODEL_NAME);
    }
    if (assembly->bulk_hash != 0 && !read_bulk(assembly, bulk, error)) {
        return error_context(error, "%s", REPLAY_BULK_NAME);
    }
    if (!patch_apply(assembly->patch, &assembly->source, &assembly->whole_model, error)) {
        return error_context(error, "%s", REPLAY_STATES_NAME);
    }
    ZSTD_CCtx *context = ZSTD_createCCtx();
    bool ok = replay_pack(context, REPLAY_MODEL_LEVEL, &assembly->whole_model, model, error);
    if (ok) {
        ok = replay_pack(context, REPLAY_STATES_LEVEL, &assembly->whole_states, states, error);
    }
    ZSTD_freeCCtx(context);
    return ok;
}

bool replay_make_whole(struct buf *model, struct buf *states, const struct buf *bulk,
                       struct error *error) {
    struct assembly assembly = {.replay = calloc(1, sizeof(struct replay))};
    if (!assembly.replay) {
        return error_no_memory(error);
    }
    bool ok = assemble(&assembly, model, states, bulk, error);
    buf_free(&assembly.states);
    buf_free(&assembly.source);
    buf_free(&assembly.bulk_patch);
    buf_free(&assembly.bulk);
    buf_free(&assembly.whole_model);
    buf_free(&assembly.whole_states);
    replay_free(assembly.replay);
    return ok;
}
