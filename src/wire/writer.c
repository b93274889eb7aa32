#include "wire/writer.h"

#include "wire/binary.h"

#include <assert.h>
#include <math.h>

/* A parts message is cut once it is this long. One part is at most 13 KB and eight values, so the
 * message stays within the reader's limits on both bytes and values. */
#define PARTS_MESSAGE_BYTES (1U << 20)
#define FRAME_RECORDS_AT (BINARY_LENGTH_BYTES + 1 + BINARY_FRAME_HEAD_BYTES)

void wire_put_preamble(struct buf *out) {
    buf_put(out, BINARY_MAGIC, BINARY_MAGIC_BYTES);
    buf_put_u32(out, BINARY_VERSION);
}

static size_t begin_binary(struct buf *out, enum binary_kind kind) {
    size_t begun = out->size;
    buf_put_u32(out, 0);
    buf_put_u8(out, kind);
    return begun;
}

static void end_binary(struct buf *out, size_t begun) {
    if (!out->failed) {
        uint32_t length = (uint32_t)(out->size - begun - BINARY_LENGTH_BYTES);
        memcpy(out->data + begun, &length, sizeof length);
    }
}

size_t wire_binary_size(const uint8_t *message) {
    return BINARY_LENGTH_BYTES + (size_t)load_u32(message);
}

uint32_t wire_binary_steps(const uint8_t *message) {
    if (message[BINARY_LENGTH_BYTES] != BINARY_STRETCH) {
        return 1;
    }
    return (load_u32(message) - 1 - BINARY_STRETCH_HEAD_BYTES) / sizeof(float);
}

static void begin_object(struct buf *out, const char *type) {
    buf_put_u8(out, '{');
    json_put_string(out, "type", type);
}

size_t wire_begin_json(struct buf *out, enum wire_encoding encoding, const char *type) {
    size_t begun = out->size;
    if (encoding == WIRE_BINARY) {
        begin_binary(out, BINARY_JSON);
    }
    begin_object(out, type);
    return begun;
}

void wire_end_json(struct buf *out, enum wire_encoding encoding, size_t begun) {
    json_end_object(out);
    if (encoding == WIRE_BINARY) {
        end_binary(out, begun);
    } else {
        buf_put_u8(out, '\n');
    }
}

static void put_string_if_given(struct buf *out, const char *key, const char *value) {
    if (value) {
        json_put_string(out, key, value);
    }
}

static void put_amount_if_given(struct buf *out, const char *key, double value) {
    if (value != 0 && isfinite(value)) {
        json_put_number(out, key, value);
    }
}

/* Returns how many were written before the array grew past `max_bytes`. */
static size_t put_part_array(struct buf *out, struct wire_parts parts, size_t max_bytes) {
    size_t begun = out->size;
    size_t count = 0;
    json_begin_array(out, "parts");
    for (; count < parts.count && out->size - begun < max_bytes; count++) {
        const struct part *part = &parts.items[count];
        json_begin_object(out, NULL);
        json_put_string(out, "name", part->name);
        put_string_if_given(out, "body", part->body);
        if (part->kind != PART_RIGID) {
            json_put_string(out, "kind", part_kind_names[part->kind]);
        }
        put_amount_if_given(out, "thickness_m", part->thickness_m);
        put_amount_if_given(out, "size_m", part->size_m);
        put_amount_if_given(out, "soft_m", part->soft_m);
        put_amount_if_given(out, "mass_kg", part->mass_kg);
        json_end_object(out);
    }
    json_end_array(out);
    return count;
}

void wire_put_open(struct buf *out, enum wire_encoding encoding, const struct wire_open *open,
                   const char *token) {
    size_t begun = wire_begin_json(out, encoding, "open");
    put_string_if_given(out, "token", token);
    put_string_if_given(out, "name", open->name);
    put_string_if_given(out, "run", open->run);
    put_string_if_given(out, "engine", open->engine);
    put_string_if_given(out, "stream", open->stream);
    put_string_if_given(out, "launch", open->launch);
    json_put_integer(out, "worlds", open->worlds);
    put_amount_if_given(out, "dt_s", open->dt_s);
    if (open->resume) {
        json_put_bool(out, "resume", true);
    }
    if (open->push) {
        json_put_bool(out, "push", true);
    }
    json_begin_object(out, "tags");
    for (size_t i = 0; i < open->tag_count; i++) {
        json_put_string(out, open->tags[i].key, open->tags[i].value);
    }
    json_end_object(out);
    if (open->policy) {
        json_put_tree(out, "policy", open->policy);
    }
    put_part_array(out, open->parts, SIZE_MAX);
    wire_end_json(out, encoding, begun);
}

size_t wire_put_parts(struct buf *out, enum wire_encoding encoding, struct wire_parts parts) {
    size_t begun = wire_begin_json(out, encoding, "parts");
    size_t count = put_part_array(out, parts, PARTS_MESSAGE_BYTES);
    wire_end_json(out, encoding, begun);
    return count;
}

void wire_put_all_parts(struct buf *out, enum wire_encoding encoding, struct wire_parts parts) {
    size_t begun = wire_begin_json(out, encoding, "parts");
    put_part_array(out, parts, SIZE_MAX);
    wire_end_json(out, encoding, begun);
}

static void put_readings(struct buf *out, const struct frame *frame) {
    buf_put_u32(out, frame->reading_count);
    for (uint32_t i = 0; i < frame->reading_count; i++) {
        const struct reading *reading = &frame->readings[i];
        buf_put_u8(out, (uint8_t)reading->measure);
        buf_put_u32(out, reading->a);
        buf_put_u32(out, reading->b);
        buf_put_f64(out, reading->amount);
        buf_put_f64(out, reading->size_m);
    }
}

static void put_frame_extras(struct buf *out, const struct frame *frame) {
    buf_put_u32(out, frame->fault_count);
    for (uint32_t i = 0; i < frame->fault_count; i++) {
        const struct fault *fault = &frame->faults[i];
        buf_put_u8(out, (uint8_t)fault->flag);
        buf_put_u32(out, fault->a);
        buf_put_u32(out, fault->b);
        buf_put_u32(out, fault->detail_size);
        buf_put(out, fault->detail, fault->detail_size);
    }
    buf_put_u32(out, frame->fit_count);
    for (uint32_t i = 0; i < frame->fit_count; i++) {
        const struct fit_reading *reading = &frame->fits[i];
        buf_put_u32(out, reading->fit);
        buf_put_f64(out, reading->lean_rad);
        buf_put_f64(out, reading->direction_rad);
        buf_put(out, reading->axis, sizeof reading->axis);
        buf_put_f64(out, reading->engagement_m);
    }
    if (frame->reading_count) {
        put_readings(out, frame);
    }
}

uint8_t *wire_begin_frame(struct buf *out, const struct frame *frame) {
    size_t room = FRAME_RECORDS_AT +
                  (size_t)frame->contact_count * (CONTACT_RECORD_BYTES + CONTACT_MAX_DETAIL_BYTES);
    if (frame_has_extras(frame)) {
        room += 3 * sizeof(uint32_t) + frame->fit_count * sizeof *frame->fits +
                frame->reading_count * sizeof *frame->readings;
    }
    for (uint32_t i = 0; i < frame->fault_count; i++) {
        room += sizeof *frame->faults + frame->faults[i].detail_size;
    }
    buf_clear(out);
    if (!buf_reserve(out, room)) {
        return NULL;
    }
    return out->data + FRAME_RECORDS_AT;
}

void wire_end_frame(struct buf *out, const struct frame *frame) {
    uint8_t *head = out->data + BINARY_LENGTH_BYTES + 1;
    uint32_t details_size = (uint32_t)frame->details_size;
    head[-1] = BINARY_FRAME;
    memcpy(head, &frame->world, 4);
    memcpy(head + 4, &frame->t_s, 8);
    memcpy(head + 12, &frame->contact_count, 4);
    memcpy(head + 16, &details_size, 4);
    out->size =
        FRAME_RECORDS_AT + (size_t)frame->contact_count * CONTACT_RECORD_BYTES + details_size;
    if (frame_has_extras(frame)) {
        put_frame_extras(out, frame);
        /* The contacts must not have moved, since the frame points at them. */
        assert(head == out->data + BINARY_LENGTH_BYTES + 1 && !out->failed);
    }
    end_binary(out, 0);
}

void wire_put_frame(struct buf *out, const struct frame *frame) {
    struct buf written = {0};
    size_t records_size = (size_t)frame->contact_count * CONTACT_RECORD_BYTES;
    uint8_t *records = wire_begin_frame(&written, frame);
    if (!records) {
        out->failed = true;
        buf_free(&written);
        return;
    }
    if (records_size > 0) {
        memcpy(records, frame->records, records_size);
    }
    if (frame->details_size > 0) {
        memcpy(records + records_size, frame->details, frame->details_size);
    }
    wire_end_frame(&written, frame);
    buf_put(out, written.data, written.size);
    buf_free(&written);
}

void wire_put_stretch(struct buf *out, const struct stretch *stretch) {
    size_t depths_size = stretch->step_count * sizeof(float);
    uint32_t length = (uint32_t)(1 + BINARY_STRETCH_HEAD_BYTES + depths_size);
    uint8_t *message = buf_extend(out, BINARY_LENGTH_BYTES + length);
    if (!message) {
        return;
    }
    uint8_t *head = message + BINARY_LENGTH_BYTES + 1;
    memcpy(message, &length, 4);
    head[-1] = BINARY_STRETCH;
    memcpy(head, &stretch->world, 4);
    memcpy(head + 4, &stretch->first_step, 8);
    memcpy(head + 12, &stretch->contact_count, 4);
    memcpy(head + 16, &stretch->peak_a, 4);
    memcpy(head + 20, &stretch->peak_b, 4);
    memcpy(head + 24, &stretch->peak_thickness_m, 8);
    memcpy(head + BINARY_STRETCH_HEAD_BYTES, stretch->depths_m, depths_size);
}

void wire_put_reset(struct buf *out, uint32_t world) {
    size_t begun = begin_binary(out, BINARY_RESET);
    buf_put_u32(out, world);
    end_binary(out, begun);
}

void wire_put_note(struct buf *out, const struct wire_note *note) {
    size_t begun = begin_binary(out, BINARY_NOTE);
    buf_put_u32(out, note->world);
    outcome_encode(note->values, note->count, out);
    end_binary(out, begun);
}

static void put_gap_parts(struct buf *out, struct wire_parts parts) {
    while (parts.count > 0) {
        size_t begun = begin_binary(out, BINARY_GAP);
        buf_put_u8(out, WIRE_GAP_PARTS);
        begin_object(out, "parts");
        size_t count = put_part_array(out, parts, PARTS_MESSAGE_BYTES);
        json_end_object(out);
        end_binary(out, begun);
        parts = (struct wire_parts){parts.items + count, parts.count - count};
    }
}

void wire_put_gap(struct buf *out, const struct wire_gap *gap) {
    if (gap->piece == WIRE_GAP_PARTS) {
        put_gap_parts(out, gap->parts);
        return;
    }
    size_t begun = begin_binary(out, BINARY_GAP);
    buf_put_u8(out, gap->whole ? BINARY_GAP_WHOLE + gap->piece : gap->piece);
    if (gap->piece == WIRE_GAP_EPISODE) {
        buf_put_u8(out, gap->ended_by);
    }
    if (gap->piece == WIRE_GAP_END) {
        buf_put_u64(out, gap->seq);
        buf_put_u64(out, gap->totals.frames);
        buf_put_u64(out, gap->totals.contacts);
    } else {
        buf_put(out, gap->state, gap->state_size);
    }
    end_binary(out, begun);
}

void wire_put_gap_state(struct buf *out, const struct world *world, struct wire_gap piece) {
    struct buf state = {0};
    buf_reserve(&state, 1024);
    world_encode(world, &state);
    piece.state = state.data;
    piece.state_size = state.size;
    wire_put_gap(out, &piece);
    out->failed |= state.failed;
    buf_free(&state);
}

void wire_put_attachment(struct buf *out, const struct wire_attachment *attachment) {
    size_t begun = begin_binary(out, BINARY_ATTACHMENT);
    buf_put_u32(out, attachment->world);
    buf_put_u64(out, attachment->episode);
    buf_put_u64(out, attachment->hash);
    buf_put_u64(out, attachment->total_size);
    buf_put_u64(out, attachment->offset);
    buf_put_u32(out, (uint32_t)strlen(attachment->name));
    buf_puts(out, attachment->name);
    buf_put(out, attachment->bytes, attachment->size);
    end_binary(out, begun);
}
