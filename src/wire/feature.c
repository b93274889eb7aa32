#include "wire/feature.h"

#include "wire/binary.h"
#include "wire/decode.h"
#include "wire/writer.h"

#include <assert.h>

/* In the order of their bits. Peers match on these, and users read them. */
static const char *const feature_names[] = {"outcomes", "groups", "whole_gaps"};

void wire_put_features(struct buf *out) {
    json_begin_array(out, "features");
    for (size_t i = 0; i < COUNT_OF(feature_names); i++) {
        json_put_string(out, NULL, feature_names[i]);
    }
    json_end_array(out);
}

static bool lists(const cJSON *list, const char *name) {
    const cJSON *item = NULL;
    cJSON_ArrayForEach(item, list) {
        if (cJSON_IsString(item) && strcmp(item->valuestring, name) == 0) {
            return true;
        }
    }
    return false;
}

uint32_t wire_lacking_features(const cJSON *opened) {
    uint32_t lacking = 0;
    for (size_t i = 0; i < COUNT_OF(feature_names); i++) {
        if (!lists(json_get(opened, "features"), feature_names[i])) {
            lacking |= 1U << i;
        }
    }
    return lacking;
}

void wire_put_lacking_warning(struct buf *out, const char *server, uint32_t lacking) {
    const char *before = "";
    buf_printf(out, "simhealthd at %s is older than this client, and keeps no ", server);
    for (size_t i = 0; i < COUNT_OF(feature_names); i++) {
        if (lacking & 1U << i) {
            buf_printf(out, "%s%s", before, feature_names[i]);
            before = " or ";
        }
    }
    buf_puts(out, " until it is upgraded; it stores everything else");
}

/* `gap` has a state that this release has read or written before, so only memory can fail. */
static bool downgrade_state(struct buf *out, struct wire_gap gap, uint32_t lacking) {
    struct error error;
    struct world *world = world_decode(gap.state, gap.state_size, &error);
    if (!world) {
        out->failed = true;
        return true;
    }
    bool changed = false;
    if (lacking & WIRE_FEATURE_OUTCOMES) {
        changed = world_forget_outcome(world);
    }
    if (lacking & WIRE_FEATURE_WHOLE_GAPS && gap.whole) {
        gap.whole = false;
        changed = true;
    }
    if (changed) {
        wire_put_gap_state(out, world, gap);
    }
    world_free(world);
    return changed;
}

bool wire_downgrade(struct buf *out, enum wire_encoding encoding,
                    const struct wire_message *message, uint32_t lacking) {
    if (message->type == WIRE_NOTE && lacking & WIRE_FEATURE_OUTCOMES) {
        /* No parts: it changes nothing, and counts in seq. */
        wire_put_parts(out, encoding, (struct wire_parts){0});
        return true;
    }
    if (message->type == WIRE_GAP && message->gap.state && lacking) {
        return downgrade_state(out, message->gap, lacking);
    }
    return false;
}

/* Decodes only the kinds that wire_downgrade may change, and only as far as it looks. */
static bool downgrade_binary(struct buf *out, const uint8_t *bytes, uint32_t lacking) {
    struct cursor in = {.at = bytes + BINARY_LENGTH_BYTES, .left = load_u32(bytes)};
    struct wire_message message = {.type = WIRE_NOTE};
    if (in.at[0] == BINARY_GAP && in.at[1] != WIRE_GAP_PARTS) {
        struct error error;
        bool decoded = decode_binary(NULL, &in, NULL, &message, &error);
        assert(decoded);
    } else if (in.at[0] != BINARY_NOTE) {
        return false;
    }
    return wire_downgrade(out, WIRE_BINARY, &message, lacking);
}

bool wire_downgrade_all(struct buf *out, const uint8_t *messages, size_t size, uint32_t lacking) {
    struct buf stand_in = {0};
    size_t copied = 0;
    for (size_t at = 0; at < size; at += wire_binary_size(messages + at)) {
        if (downgrade_binary(&stand_in, messages + at, lacking)) {
            buf_put(out, messages + copied, at - copied);
            buf_put(out, stand_in.data, stand_in.size);
            out->failed |= stand_in.failed;
            buf_clear(&stand_in);
            copied = at + wire_binary_size(messages + at);
        }
    }
    buf_free(&stand_in);
    if (copied == 0) {
        return false;
    }
    buf_put(out, messages + copied, size - copied);
    return true;
}
