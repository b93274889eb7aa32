#include "wire/feature.h"

#include "wire/binary.h"
#include "wire/decode.h"
#include "wire/writer.h"

#include <inttypes.h>

/* In the order of their bits. Peers match on these, and users read them. */
static const char *const feature_names[] = {"outcomes", "groups",   "whole_gaps", "readings",
                                            "subjects", "findings", "stretches"};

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
    /* These are means, and no user would know their names. */
    uint32_t means = WIRE_FEATURE_SUBJECTS | WIRE_FEATURE_WHOLE_GAPS | WIRE_FEATURE_STRETCHES;
    uint32_t named = lacking & ~means;
    buf_printf(out, "simhealthd at %s is older than this client, and keeps no ", server);
    for (size_t i = 0; i < COUNT_OF(feature_names); i++) {
        if (named & 1U << i) {
            buf_printf(out, "%s%s", before, feature_names[i]);
            before = " or ";
        }
    }
    if (lacking & WIRE_FEATURE_READINGS) {
        buf_puts(out, " (nor the newer flags, such as CREEP)");
    }
    buf_puts(out, " until it is upgraded; it stores everything else");
    if (lacking & WIRE_FEATURE_WHOLE_GAPS) {
        buf_puts(out, ", with DATA_GAP on what it gets after an outage");
    }
}

void wire_explain_refused_open(const char *code, struct error *error) {
    enum error_code named = code ? error_code_named(code) : ERROR_NONE;
    if (named == ERROR_BAD_POLICY || named == ERROR_BAD_FIELD) {
        error_context(error,
                      "it is older than this client; upgrade it, or leave out what it lacks");
    }
}

/* `gap` has a state that this release has read or written before, so only memory can fail. */
static bool downgrade_state(struct buf *out, struct wire_gap gap, uint32_t lacking) {
    struct error error;
    struct world *world = world_decode(gap.state, gap.state_size, &error);
    if (!world) {
        out->failed = true;
        return true;
    }
    bool changed = lacking & WIRE_FEATURE_OUTCOMES && world_forget_outcome(world);
    changed |= lacking & WIRE_FEATURE_READINGS && world_forget_readings(world);
    changed |= lacking & WIRE_FEATURE_WHOLE_GAPS && gap.whole;
    gap.whole &= !(lacking & WIRE_FEATURE_WHOLE_GAPS);
    if (changed) {
        wire_put_gap_state(out, world, gap);
    }
    world_free(world);
    return changed;
}

static bool is_newer_fault(const struct fault *fault) {
    return !(FLAG_BIT(fault->flag) & FLAGS_OF_FIRST_RELEASE);
}

bool wire_frame_needs(const struct wire_message *message, uint32_t lacking) {
    if (message->type == WIRE_STRETCH) {
        return lacking & WIRE_FEATURE_STRETCHES;
    }
    if (message->type != WIRE_FRAME || !(lacking & WIRE_FEATURE_READINGS)) {
        return false;
    }
    bool needs = message->frame.reading_count > 0;
    for (uint32_t i = 0; i < message->frame.fault_count; i++) {
        needs |= is_newer_fault(&message->frame.faults[i]);
    }
    return needs;
}

static void downgrade_frame(struct buf *out, struct frame frame) {
    struct buf faults = {0};
    for (uint32_t i = 0; i < frame.fault_count; i++) {
        if (!is_newer_fault(&frame.faults[i])) {
            buf_put(&faults, &frame.faults[i], sizeof *frame.faults);
        }
    }
    frame.faults = (const struct fault *)faults.data;
    frame.fault_count = (uint32_t)(faults.size / sizeof *frame.faults);
    frame.reading_count = 0;
    wire_put_frame(out, &frame);
    out->failed |= faults.failed;
    buf_free(&faults);
}

/* The peak's pair stands in at every step's depth, which leaves the world as the stretch would. */
static void downgrade_stretch(struct buf *out, const struct stretch *stretch,
                              struct wire_receiver receiver) {
    for (uint32_t i = receiver.stored_steps; i < stretch->step_count && !out->failed; i++) {
        uint8_t room[STRETCH_FRAME_BYTES];
        struct frame frame = stretch_frame(stretch, i, receiver.dt_s, room);
        wire_put_frame(out, &frame);
    }
}

/* Such as `joint:elbow`, since a shape may have the same name. It is appended with its NUL. */
static void put_stand_in_name(struct buf *names, const struct part *part) {
    const char *kind = part_kind_names[part->kind];
    size_t size = strlen(part->name);
    if (strlen(kind) + 1 + size <= NAME_MAX_BYTES) {
        buf_printf(names, "%s:%s", kind, part->name);
    } else {
        buf_printf(names, "%s:%016" PRIx64, kind, hash_bytes(part->name, size));
    }
    buf_put_u8(names, 0);
}

/* Each subject becomes a rigid part that touches nothing, so that later parts keep their index. */
static bool downgrade_parts(struct buf *out, enum wire_encoding encoding, struct wire_parts given,
                            bool in_gap) {
    struct buf names = {0};
    for (size_t i = 0; i < given.count; i++) {
        if (part_family(given.items[i].kind) != PART_RIGID) {
            put_stand_in_name(&names, &given.items[i]);
        }
    }
    if (names.size == 0 && !names.failed) {
        return false;
    }
    struct buf list = {0};
    const char *name = (const char *)names.data;
    for (size_t i = 0; i < given.count && !names.failed; i++) {
        struct part part = given.items[i];
        if (part_family(part.kind) != PART_RIGID) {
            part = (struct part){.name = name};
            name += strlen(name) + 1;
        }
        buf_put(&list, &part, sizeof part);
    }
    struct wire_parts parts = {(const struct part *)list.data, list.size / sizeof(struct part)};
    if (in_gap) {
        wire_put_gap(out, &(struct wire_gap){.piece = WIRE_GAP_PARTS, .parts = parts});
    } else {
        wire_put_all_parts(out, encoding, parts);
    }
    out->failed |= names.failed || list.failed;
    buf_free(&names);
    buf_free(&list);
    return true;
}

bool wire_downgrade(struct buf *out, enum wire_encoding encoding,
                    const struct wire_message *message, struct wire_receiver receiver) {
    uint32_t lacking = receiver.lacking;
    bool in_gap = message->type == WIRE_GAP;
    if ((message->type == WIRE_NOTE && lacking & WIRE_FEATURE_OUTCOMES) ||
        (message->type == WIRE_FINDING && lacking & WIRE_FEATURE_FINDINGS)) {
        /* No parts: it changes nothing, and counts in seq. */
        wire_put_parts(out, encoding, (struct wire_parts){0});
        return true;
    }
    if (encoding == WIRE_BINARY && message->type == WIRE_STRETCH &&
        (lacking & WIRE_FEATURE_STRETCHES || receiver.stored_steps > 0)) {
        downgrade_stretch(out, &message->stretch, receiver);
        return true;
    }
    if (encoding == WIRE_BINARY && wire_frame_needs(message, lacking)) {
        downgrade_frame(out, message->frame);
        return true;
    }
    if (in_gap && message->gap.state && lacking) {
        return downgrade_state(out, message->gap, lacking);
    }
    if ((in_gap || message->type == WIRE_PARTS) && lacking & WIRE_FEATURE_SUBJECTS) {
        return downgrade_parts(out, encoding, in_gap ? message->gap.parts : message->parts, in_gap);
    }
    return false;
}

/* Most messages are frames that end with their contacts. `in` holds the kind and the body. */
static bool may_need_downgrade(struct cursor in) {
    if (in.at[0] != BINARY_FRAME) {
        return in.at[0] != BINARY_RESET && in.at[0] != BINARY_ATTACHMENT;
    }
    const uint8_t *head = in.at + 1;
    size_t contacts_size = (size_t)load_u32(head + 12) * CONTACT_RECORD_BYTES + load_u32(head + 16);
    return in.left > 1 + BINARY_FRAME_HEAD_BYTES + contacts_size;
}

static bool decode_written(struct wire_reader *reader, struct cursor in,
                           struct wire_message *message) {
    struct error error;
    if (in.at[0] == BINARY_FRAME) {
        message->type = WIRE_FRAME;
        return decode_binary_frame(reader, in.at + 1, in.left - 1, &message->frame, &error);
    }
    return decode_binary(reader, &in, NULL, message, &error);
}

static bool downgrade_binary(struct buf *out, const uint8_t *bytes, struct wire_receiver receiver) {
    struct cursor in = {.at = bytes + BINARY_LENGTH_BYTES, .left = load_u32(bytes)};
    if (!(receiver.lacking | receiver.stored_steps) || !may_need_downgrade(in)) {
        return false;
    }
    struct wire_reader *reader = wire_reader_new();
    struct wire_message message = {0};
    bool changed = true;
    /* This release wrote the message, so only memory can fail. */
    if (reader && decode_written(reader, in, &message)) {
        changed = wire_downgrade(out, WIRE_BINARY, &message, receiver);
    } else {
        out->failed = true;
    }
    wire_reader_free(reader);
    return changed;
}

bool wire_downgrade_all(struct buf *out, const uint8_t *messages, size_t size,
                        struct wire_receiver receiver) {
    struct buf stand_in = {0};
    size_t copied = 0;
    for (size_t at = 0; at < size; at += wire_binary_size(messages + at)) {
        if (downgrade_binary(&stand_in, messages + at, receiver)) {
            buf_put(out, messages + copied, at - copied);
            buf_put(out, stand_in.data, stand_in.size);
            out->failed |= stand_in.failed;
            buf_clear(&stand_in);
            copied = at + wire_binary_size(messages + at);
        }
        receiver.stored_steps = 0;
    }
    buf_free(&stand_in);
    if (copied == 0) {
        return false;
    }
    buf_put(out, messages + copied, size - copied);
    return true;
}
