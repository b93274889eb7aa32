/* A JSON frame or stretch, packed as the binary encoding would have it. */
#include "wire/decode.h"

#include <float.h>
#include <math.h>

struct decoder {
    struct wire_reader *reader;
    const struct judge *judge;
    struct error *error;
};

/* The index that a new name will have, once the frame is accepted. */
static bool stage_part(struct decoder *decoder, const char *name, enum part_kind kind,
                       uint32_t *index) {
    struct wire_reader *reader = decoder->reader;
    struct wire_parts staged = reader_parts(reader);
    uint64_t key = hash_bytes(name, strlen(name));
    uint32_t at = table_get(&reader->new_part_by_hash, key);
    /* Of two parts with one hash, the later takes the next key. */
    while (at != TABLE_NONE &&
           (staged.items[at].kind != kind || strcmp(staged.items[at].name, name) != 0)) {
        at = table_get(&reader->new_part_by_hash, ++key);
    }
    if (at == TABLE_NONE) {
        at = (uint32_t)staged.count;
        buf_put(&reader->parts, &(struct part){.name = name, .kind = kind}, sizeof(struct part));
        if (reader->parts.failed || !table_put(&reader->new_part_by_hash, key, at)) {
            return error_no_memory(decoder->error);
        }
    }
    *index = parts_count(judge_parts(decoder->judge)) + at;
    return true;
}

/* A name is taken to be that of a part in the family of `kind`. */
static bool read_part_reference(struct decoder *decoder, const cJSON *item, enum part_kind kind,
                                uint32_t *index) {
    if (!item || item->type == cJSON_NULL) {
        *index = PART_NONE;
        return true;
    }
    if (item->type == cJSON_String) {
        const char *name = item->valuestring;
        *index = parts_find_kind(judge_parts(decoder->judge), name, kind);
        if (*index != PART_NONE) {
            return true;
        }
        if (*name && strlen(name) <= NAME_MAX_BYTES) {
            return stage_part(decoder, name, kind, index);
        }
    }
    uint64_t number = 0;
    if (!json_read_integer(item, PARTS_MAX - 1, &number, decoder->error)) {
        return error_set(decoder->error, ERROR_BAD_FIELD,
                         "%s must be a part's index, or a name of 1 to %d bytes", item->string,
                         NAME_MAX_BYTES);
    }
    *index = (uint32_t)number;
    return true;
}

/* Testing the first letter spares most calls of strcmp. Unknown keys are ignored. */
static bool read_optional(const cJSON *item, struct contact *contact, struct error *error) {
    const char *key = item->string;
    if (key[0] == 'n' && strcmp(key, "normal") == 0) {
        contact->fields |= CONTACT_NORMAL;
        return json_read_vector(item, contact->normal, error);
    }
    if (key[0] == 't' && strcmp(key, "thickness_m") == 0) {
        contact->fields |= CONTACT_THICKNESS;
        return json_read_number(item, &contact->thickness_m, error);
    }
    if (key[0] == 'c' && strcmp(key, "closing_m_s") == 0) {
        contact->fields |= CONTACT_CLOSING;
        return json_read_number(item, &contact->closing_m_s, error);
    }
    if (strcmp(key, "pos_m") == 0) {
        contact->fields |= CONTACT_POS;
        return json_read_vector(item, contact->pos_m, error);
    }
    if (strcmp(key, "force_n") == 0) {
        contact->fields |= CONTACT_FORCE;
        return json_read_number(item, &contact->force_n, error);
    }
    bool active = false;
    if (strcmp(key, "active") == 0) {
        contact->fields |= cJSON_IsTrue(item) ? CONTACT_ACTIVE : CONTACT_INACTIVE;
        return json_read_bool(item, &active, error);
    }
    return true;
}

/* One pass over the members, since looking each up would cost as much as parsing them did. */
static bool read_contact(struct decoder *decoder, const cJSON *json) {
    struct contact contact;
    contact.fields = 0;
    contact.dist_m = NAN;
    const cJSON *sides[2] = {NULL, NULL};
    const cJSON *dist = NULL;
    for (const cJSON *item = json->child; item; item = item->next) {
        const char *key = item->string;
        if ((key[0] == 'a' || key[0] == 'b') && !key[1]) {
            sides[key[0] - 'a'] = item;
        } else if (key[0] == 'd' && strcmp(key, "dist_m") == 0) {
            dist = item;
        } else if (item->type != cJSON_NULL && !read_optional(item, &contact, decoder->error)) {
            return false;
        }
    }
    if (!read_part_reference(decoder, sides[0], PART_RIGID, &contact.a) ||
        !read_part_reference(decoder, sides[1], PART_RIGID, &contact.b)) {
        return false;
    }
    if (!json_read_number(dist, &contact.dist_m, decoder->error)) {
        return false;
    }
    if (contact.a == PART_NONE) {
        return refuse_missing("a", decoder->error);
    }
    if (contact.b == PART_NONE) {
        return refuse_missing("b", decoder->error);
    }
    if (!dist) {
        return refuse_missing("dist_m", decoder->error);
    }
    uint8_t *record = buf_extend(&decoder->reader->records, CONTACT_RECORD_BYTES);
    uint8_t *details = buf_extend(&decoder->reader->details, contact_detail_bytes(contact.fields));
    if (!record || !details) {
        return error_no_memory(decoder->error);
    }
    contact_pack(&contact, record, details);
    return true;
}

static bool read_fault(struct decoder *decoder, const cJSON *json) {
    struct fault fault = {0};
    const cJSON *flag = json_get(json, "flag");
    if (!flag) {
        return refuse_missing("flag", decoder->error);
    }
    const char *name = cJSON_IsString(flag) ? flag->valuestring : "";
    if (!flag_parse(name, &fault.flag) || !flag_is_reportable(fault.flag)) {
        return flag_refuse_report(name, decoder->error);
    }
    enum part_kind kind = fault.flag == FLAG_BAD_CONTROL ? PART_ACTUATOR : PART_RIGID;
    if (!read_part_reference(decoder, json_get(json, "a"), kind, &fault.a) ||
        !read_part_reference(decoder, json_get(json, "b"), kind, &fault.b)) {
        return false;
    }
    if (!json_read_string(json_get(json, "detail"), WIRE_MAX_JSON_BYTES, &fault.detail,
                          decoder->error)) {
        return false;
    }
    if (fault.detail) {
        fault.detail_size = (uint32_t)strlen(fault.detail);
    }
    buf_put(&decoder->reader->faults, &fault, sizeof fault);
    return buf_check(&decoder->reader->faults, decoder->error);
}

static bool read_fit_reading(struct decoder *decoder, const cJSON *json) {
    struct error *error = decoder->error;
    struct fit_reading reading = {0, NAN, NAN, {NAN, NAN, NAN}, NAN};
    const char *name = NULL;
    if (!json_read_string(json_get(json, "name"), NAME_MAX_BYTES, &name, error)) {
        return false;
    }
    if (!name || !cJSON_GetObjectItemCaseSensitive(json, "lean_rad")) {
        return refuse_missing(name ? "lean_rad" : "name", error);
    }
    if (!wire_find_fit(decoder->judge, name, &reading.fit, error)) {
        return false;
    }
    const struct member members[] = {
        {"lean_rad", .number = &reading.lean_rad},
        {"direction_rad", .number = &reading.direction_rad},
        {"axis", .vector = reading.axis},
        {"engagement_m", .number = &reading.engagement_m},
    };
    if (!decode_members(json, members, COUNT_OF(members), error)) {
        return false;
    }
    buf_put(&decoder->reader->fits, &reading, sizeof reading);
    return buf_check(&decoder->reader->fits, error);
}

static bool read_reading(struct decoder *decoder, const cJSON *json) {
    struct error *error = decoder->error;
    struct reading reading = {.amount = NAN};
    const char *name = NULL;
    if (!json_read_string(json_get(json, "measure"), NAME_MAX_BYTES, &name, error)) {
        return false;
    }
    if (!name || !cJSON_GetObjectItemCaseSensitive(json, "amount")) {
        return refuse_missing(name ? "amount" : "measure", error);
    }
    const struct member members[] = {
        {"amount", .number = &reading.amount},
        {"size_m", .number = &reading.size_m},
    };
    if (!measure_parse(name, &reading.measure, error) ||
        !decode_members(json, members, COUNT_OF(members), error)) {
        return false;
    }
    enum part_kind kind = measure_info[reading.measure].subject;
    if (!read_part_reference(decoder, json_get(json, "a"), kind, &reading.a) ||
        !read_part_reference(decoder, json_get(json, "b"), kind, &reading.b)) {
        return false;
    }
    buf_put(&decoder->reader->readings, &reading, sizeof reading);
    return buf_check(&decoder->reader->readings, error);
}

static bool read_each(struct decoder *decoder, const cJSON *list,
                      bool (*read_entry)(struct decoder *, const cJSON *)) {
    if (!list) {
        return true;
    }
    if (list->type != cJSON_Array) {
        return error_set(decoder->error, ERROR_BAD_FIELD, "%s must be an array", list->string);
    }
    size_t index = 0;
    for (const cJSON *item = list->child; item; item = item->next, index++) {
        if (item->type != cJSON_Object) {
            return error_set(decoder->error, ERROR_BAD_FIELD, "%s[%zu] must be an object",
                             list->string, index);
        }
        if (!read_entry(decoder, item)) {
            return error_context(decoder->error, "%s[%zu]", list->string, index);
        }
    }
    return true;
}

bool decode_json_frame(struct wire_reader *reader, const struct judge *judge,
                       struct wire_message *message, struct error *error) {
    struct decoder decoder = {reader, judge, error};
    struct frame *frame = &message->frame;
    const cJSON *time = json_get(reader->json, "t_s");
    const cJSON *contacts = json_get(reader->json, "contacts");
    if (!time || !contacts) {
        return refuse_missing(time ? "contacts" : "t_s, a finite number,", error);
    }
    if (!decode_json_world(reader->json, &frame->world, error) ||
        !json_read_number(time, &frame->t_s, error)) {
        return false;
    }
    if (!read_each(&decoder, contacts, read_contact)) {
        return false;
    }
    if (!read_each(&decoder, json_get(reader->json, "faults"), read_fault)) {
        return false;
    }
    if (!read_each(&decoder, json_get(reader->json, "fits"), read_fit_reading)) {
        return false;
    }
    if (!read_each(&decoder, json_get(reader->json, "readings"), read_reading)) {
        return false;
    }
    frame->records = reader->records.data;
    frame->contact_count = (uint32_t)(reader->records.size / CONTACT_RECORD_BYTES);
    frame->details = reader->details.data;
    frame->details_size = reader->details.size;
    reader_lend_extras(reader, frame);
    message->parts = reader_parts(reader);
    return true;
}

static bool read_depths(struct decoder *decoder, const cJSON *list, struct stretch *stretch) {
    struct buf *depths = &decoder->reader->details;
    if (!cJSON_IsArray(list)) {
        return error_set(decoder->error, ERROR_BAD_FIELD, "depths_m must be an array");
    }
    for (const cJSON *item = list->child; item; item = item->next) {
        /* The judge refuses a NaN, and gives its index. */
        float depth_m = NAN;
        if (cJSON_IsNumber(item) && item->valuedouble >= 0 && item->valuedouble <= FLT_MAX) {
            depth_m = (float)item->valuedouble;
        }
        buf_put(depths, &depth_m, sizeof depth_m);
    }
    stretch->depths_m = depths->data;
    stretch->step_count = (uint32_t)(depths->size / sizeof(float));
    return buf_check(depths, decoder->error);
}

static bool read_peak(struct decoder *decoder, const cJSON *json, struct stretch *stretch) {
    if (json && !cJSON_IsObject(json)) {
        return error_set(decoder->error, ERROR_BAD_FIELD, "must be an object");
    }
    if (!read_part_reference(decoder, json_get(json, "a"), PART_RIGID, &stretch->peak_a) ||
        !read_part_reference(decoder, json_get(json, "b"), PART_RIGID, &stretch->peak_b)) {
        return false;
    }
    stretch->peak_thickness_m = NAN;
    return json_read_number(json_get(json, "thickness_m"), &stretch->peak_thickness_m,
                            decoder->error);
}

bool decode_json_stretch(struct wire_reader *reader, const struct judge *judge,
                         struct wire_message *message, struct error *error) {
    struct decoder decoder = {reader, judge, error};
    struct stretch *stretch = &message->stretch;
    const cJSON *first_step = json_get(reader->json, "first_step");
    uint64_t contacts = 0;
    if (!first_step) {
        return refuse_missing("first_step", error);
    }
    if (!decode_json_world(reader->json, &stretch->world, error) ||
        !json_read_integer(first_step, STRETCH_MAX_STEP_NUMBER, &stretch->first_step, error) ||
        !json_read_integer(json_get(reader->json, "contact_count"), UINT32_MAX, &contacts, error)) {
        return false;
    }
    stretch->contact_count = (uint32_t)contacts;
    if (!read_peak(&decoder, json_get(reader->json, "peak"), stretch)) {
        return error_context(error, "peak");
    }
    message->parts = reader_parts(reader);
    return read_depths(&decoder, json_get(reader->json, "depths_m"), stretch);
}
