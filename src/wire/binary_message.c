/* Decoding the bodies of binary messages. */
#include "wire/binary.h"
#include "wire/decode.h"

#include "base/text.h"

/* Keeps sums of these within SQLite's signed integers. */
#define MAX_COUNT (UINT64_C(1) << 53)

bool refuse_length(const char *type, const char *comparison, struct error *error) {
    return error_set(error, ERROR_BAD_MESSAGE, "a binary %s message is %s than its fields", type,
                     comparison);
}

static bool check_length(const struct cursor *in, const char *type, struct error *error) {
    if (in->failed) {
        return refuse_length(type, "shorter", error);
    }
    if (in->left > 0) {
        return refuse_length(type, "longer", error);
    }
    return true;
}

static void decode_readings(struct wire_reader *reader, struct cursor *in) {
    for (uint32_t left = cursor_u32(in); left > 0 && !in->failed; left--) {
        struct reading reading = {.measure = (enum measure)cursor_u8(in)};
        reading.a = cursor_u32(in);
        reading.b = cursor_u32(in);
        reading.amount = cursor_f64(in);
        reading.size_m = cursor_f64(in);
        buf_put(&reader->readings, &reading, sizeof reading);
    }
}

bool decode_binary_extras(struct wire_reader *reader, struct cursor *in, struct frame *frame,
                          struct error *error) {
    buf_clear(&reader->faults);
    buf_clear(&reader->fits);
    buf_clear(&reader->readings);
    for (uint32_t left = cursor_u32(in); left > 0 && !in->failed; left--) {
        struct fault fault = {.flag = (enum flag)cursor_u8(in)};
        fault.a = cursor_u32(in);
        fault.b = cursor_u32(in);
        fault.detail_size = cursor_u32(in);
        fault.detail = (const char *)cursor_bytes(in, fault.detail_size);
        buf_put(&reader->faults, &fault, sizeof fault);
    }
    for (uint32_t left = cursor_u32(in); left > 0 && !in->failed; left--) {
        struct fit_reading reading = {.fit = cursor_u32(in)};
        reading.lean_rad = cursor_f64(in);
        reading.direction_rad = cursor_f64(in);
        for (int i = 0; i < 3; i++) {
            reading.axis[i] = cursor_f64(in);
        }
        reading.engagement_m = cursor_f64(in);
        buf_put(&reader->fits, &reading, sizeof reading);
    }
    if (in->left > 0) {
        decode_readings(reader, in);
    }
    reader_lend_extras(reader, frame);
    if (!check_length(in, "frame", error)) {
        return false;
    }
    if (reader->faults.failed || reader->fits.failed) {
        return error_no_memory(error);
    }
    return buf_check(&reader->readings, error);
}

bool decode_binary_stretch(const uint8_t *body, size_t size, struct stretch *stretch,
                           struct error *error) {
    if (size < BINARY_STRETCH_HEAD_BYTES || size % sizeof(float) != 0) {
        return refuse_length("stretch", "shorter", error);
    }
    *stretch = (struct stretch){
        .world = load_u32(body),
        .first_step = load_u64(body + 4),
        .contact_count = load_u32(body + 12),
        .peak_a = load_u32(body + 16),
        .peak_b = load_u32(body + 20),
        .peak_thickness_m = load_f64(body + 24),
        .depths_m = body + BINARY_STRETCH_HEAD_BYTES,
        .step_count = (uint32_t)((size - BINARY_STRETCH_HEAD_BYTES) / sizeof(float)),
    };
    return true;
}

static bool decode_gap_parts(struct wire_reader *reader, struct cursor *in,
                             struct wire_message *message, struct error *error) {
    struct wire_message inner = {0};
    if (!decode_json(reader, (const char *)in->at, in->left, NULL, &inner, error)) {
        return false;
    }
    if (inner.type != WIRE_PARTS) {
        return error_set(error, ERROR_BAD_MESSAGE, "a gap's parts must be a parts message");
    }
    message->gap.parts = inner.parts;
    return true;
}

static bool decode_gap(struct wire_reader *reader, struct cursor *in, struct wire_message *message,
                       struct error *error) {
    struct wire_gap *gap = &message->gap;
    uint8_t piece = cursor_u8(in);
    gap->whole =
        piece == BINARY_GAP_WHOLE + WIRE_GAP_EPISODE || piece == BINARY_GAP_WHOLE + WIRE_GAP_WORLD;
    gap->piece = (enum wire_gap_piece)(gap->whole ? piece - BINARY_GAP_WHOLE : piece);
    switch (gap->piece) {
    case WIRE_GAP_PARTS:
        return decode_gap_parts(reader, in, message, error);
    case WIRE_GAP_EPISODE:
    case WIRE_GAP_WORLD:
        if (gap->piece == WIRE_GAP_EPISODE) {
            gap->ended_by = (enum ended_by)cursor_u8(in);
        }
        gap->state_size = in->left;
        gap->state = cursor_bytes(in, in->left);
        break;
    case WIRE_GAP_END:
        gap->seq = cursor_u64(in);
        gap->totals.frames = cursor_u64(in);
        gap->totals.contacts = cursor_u64(in);
        if ((gap->seq | gap->totals.frames | gap->totals.contacts) >= MAX_COUNT) {
            return error_set(error, ERROR_BAD_FIELD, "a gap's seq and totals must be below 2^53");
        }
        break;
    default:
        return error_set(error, ERROR_BAD_MESSAGE, "unknown piece %u of a gap", gap->piece);
    }
    return check_length(in, "gap", error);
}

static bool decode_attachment(struct wire_reader *reader, struct cursor *in,
                              struct wire_attachment *attachment, struct error *error) {
    attachment->world = cursor_u32(in);
    attachment->episode = cursor_u64(in);
    attachment->hash = cursor_u64(in);
    attachment->total_size = cursor_u64(in);
    attachment->offset = cursor_u64(in);
    size_t name_size = cursor_u32(in);
    const char *name = (const char *)cursor_bytes(in, name_size);
    attachment->size = in->left;
    attachment->bytes = cursor_bytes(in, in->left);
    if (!check_length(in, "attachment", error)) {
        return false;
    }
    if (name_size == 0 || name_size > NAME_MAX_BYTES ||
        text_valid_prefix(name, name_size) != name_size) {
        return error_set(error, ERROR_BAD_FIELD,
                         "an attachment's name must be 1 to %d bytes of UTF-8", NAME_MAX_BYTES);
    }
    if ((attachment->episode | attachment->total_size | attachment->offset) >= MAX_COUNT ||
        attachment->offset + attachment->size > attachment->total_size) {
        return error_set(error, ERROR_BAD_FIELD,
                         "an attachment's episode, offset or size is out of range");
    }
    buf_put(&reader->text, name, name_size);
    attachment->name = buf_text(&reader->text);
    return buf_check(&reader->text, error);
}

static bool decode_note(struct wire_reader *reader, struct cursor *in, struct wire_note *note,
                        struct error *error) {
    struct outcome_value *values = buf_extend(&reader->values, OUTCOME_MAX_VALUES * sizeof *values);
    if (!values) {
        return error_no_memory(error);
    }
    note->world = cursor_u32(in);
    struct cursor ahead = *in;
    if (!outcome_check_count(cursor_varint(&ahead), error)) {
        return false;
    }
    note->count = outcome_decode(in, values);
    note->values = values;
    return check_length(in, "note", error);
}

bool decode_binary(struct wire_reader *reader, struct cursor *in, const struct judge *judge,
                   struct wire_message *message, struct error *error) {
    uint8_t kind = cursor_u8(in);
    switch (kind) {
    case BINARY_JSON:
        return decode_json(reader, (const char *)in->at, in->left, judge, message, error);
    case BINARY_FRAME:
        message->type = WIRE_FRAME;
        if (!judge) {
            return refuse_early_frame(error);
        }
        return decode_binary_frame(reader, in->at, in->left, &message->frame, error);
    case BINARY_STRETCH:
        message->type = WIRE_STRETCH;
        return decode_binary_stretch(in->at, in->left, &message->stretch, error);
    case BINARY_RESET:
        message->type = WIRE_RESET;
        message->reset.world = cursor_u32(in);
        return check_length(in, "reset", error);
    case BINARY_NOTE:
        message->type = WIRE_NOTE;
        return decode_note(reader, in, &message->note, error);
    case BINARY_GAP:
        message->type = WIRE_GAP;
        return decode_gap(reader, in, message, error);
    case BINARY_ATTACHMENT:
        message->type = WIRE_ATTACHMENT;
        return decode_attachment(reader, in, &message->attachment, error);
    default:
        return error_set(error, ERROR_BAD_MESSAGE, "unknown kind %u of binary message", kind);
    }
}
