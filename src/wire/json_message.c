/* Decoding every JSON message but the frame and the stretch. */
#include "wire/decode.h"

#include <assert.h>
#include <math.h>

static const char *const type_names[] = {
    [WIRE_OPEN] = "open",       [WIRE_PARTS] = "parts",   [WIRE_FRAME] = "frame",
    [WIRE_RESET] = "reset",     [WIRE_HEALTH] = "health", [WIRE_SYNC] = "sync",
    [WIRE_CLOSE] = "close",     [WIRE_NOTE] = "note",     [WIRE_FINDING] = "finding",
    [WIRE_STRETCH] = "stretch",
};

bool refuse_missing(const char *key, struct error *error) {
    return error_set(error, ERROR_BAD_FIELD, "%s is missing", key);
}

bool refuse_early_frame(struct error *error) {
    return error_set(error, ERROR_NOT_OPEN, "a frame came before open");
}

bool refuse_json_size(struct error *error) {
    return error_set(error, ERROR_TOO_LARGE, "a JSON message is past the limit of 4 MiB");
}

bool decode_json_world(const cJSON *json, uint32_t *world, struct error *error) {
    uint64_t index = 0;
    bool read = json_read_integer(json_get(json, "world"), JUDGE_MAX_WORLDS - 1, &index, error);
    *world = (uint32_t)index;
    return read;
}

static bool read_name(const cJSON *json, const char *key, const char **out, struct error *error) {
    return json_read_string(json_get(json, key), NAME_MAX_BYTES, out, error);
}

static bool read_member(const cJSON *json, const struct member *member, struct error *error) {
    const cJSON *item = json_get(json, member->key);
    if (member->name) {
        return json_read_string(item, NAME_MAX_BYTES, member->name, error);
    }
    if (member->number) {
        return json_read_number(item, member->number, error);
    }
    if (member->vector) {
        return json_read_vector(item, member->vector, error);
    }
    assert(member->boolean);
    return json_read_bool(item, member->boolean, error);
}

bool decode_members(const cJSON *json, const struct member *members, size_t count,
                    struct error *error) {
    for (size_t i = 0; i < count; i++) {
        if (!read_member(json, &members[i], error)) {
            return false;
        }
    }
    return true;
}

static bool read_run_id(const cJSON *json, const char **run, struct error *error) {
    if (!read_name(json, "run", run, error)) {
        return false;
    }
    return wire_check_run_id(*run, error);
}

static bool read_part(const cJSON *json, struct part *part, struct error *error) {
    int kind = PART_RIGID;
    if (!cJSON_IsObject(json)) {
        return error_set(error, ERROR_BAD_FIELD, "must be an object with a name");
    }
    if (!read_name(json, "name", &part->name, error) ||
        !read_name(json, "body", &part->body, error)) {
        return false;
    }
    if (!json_read_choice(json_get(json, "kind"), part_kind_names, PART_KIND_COUNT, &kind, error)) {
        return false;
    }
    part->kind = (enum part_kind)kind;
    const struct member amounts[] = {
        {"thickness_m", .number = &part->thickness_m},
        {"size_m", .number = &part->size_m},
        {"soft_m", .number = &part->soft_m},
        {"mass_kg", .number = &part->mass_kg},
    };
    if (!decode_members(json, amounts, COUNT_OF(amounts), error)) {
        return false;
    }
    if (!part->name) {
        return refuse_missing("name", error);
    }
    return true;
}

static bool read_parts(struct wire_reader *reader, struct wire_parts *out, struct error *error) {
    const cJSON *list = json_get(reader->json, "parts");
    if (list && !cJSON_IsArray(list)) {
        return error_set(error, ERROR_BAD_FIELD, "parts must be an array");
    }
    size_t index = 0;
    for (const cJSON *item = cJSON_GetArrayItem(list, 0); item; item = item->next, index++) {
        struct part part = {0};
        if (!read_part(item, &part, error)) {
            return error_context(error, "parts[%zu]", index);
        }
        buf_put(&reader->parts, &part, sizeof part);
    }
    *out = reader_parts(reader);
    return buf_check(&reader->parts, error);
}

/* A number keeps its spelling: a 20-digit seed does not survive a double. */
static bool read_tags(struct wire_reader *reader, const char *text, size_t size,
                      struct wire_open *open, struct error *error) {
    const cJSON *object = json_get(reader->json, "tags");
    if (object && (!cJSON_IsObject(object) || cJSON_GetArraySize(object) > WIRE_MAX_TAGS)) {
        return error_set(error, ERROR_BAD_FIELD, "tags must be an object with at most %d members",
                         WIRE_MAX_TAGS);
    }
    const cJSON *first = cJSON_GetArrayItem(object, 0);
    if (first) {
        json_number_spellings(text, size, reader->json, object, &reader->text);
    }
    const char *spelling = buf_text(&reader->text);
    if (reader->text.failed) {
        return error_no_memory(error);
    }
    for (const cJSON *item = first; item; item = item->next) {
        struct wire_tag tag = {item->string, cJSON_GetStringValue(item)};
        if (cJSON_IsNumber(item)) {
            tag.value = spelling;
            spelling += strlen(spelling) + 1;
        } else if (cJSON_IsBool(item)) {
            tag.value = cJSON_IsTrue(item) ? "true" : "false";
        } else if (cJSON_IsNull(item)) {
            continue;
        } else if (!tag.value) {
            return error_set(error, ERROR_BAD_FIELD,
                             "tags: %.100s must be a string, number or boolean", item->string);
        }
        buf_put(&reader->tags, &tag, sizeof tag);
    }
    open->tags = (const struct wire_tag *)reader->tags.data;
    open->tag_count = reader->tags.size / sizeof(struct wire_tag);
    return buf_check(&reader->tags, error);
}

static bool read_open(struct wire_reader *reader, const char *text, size_t size,
                      struct wire_open *open, struct error *error) {
    const cJSON *json = reader->json;
    uint64_t worlds = 1;
    if (!json_read_integer(json_get(json, "worlds"), JUDGE_MAX_WORLDS, &worlds, error) || !worlds) {
        return error_set(error, ERROR_BAD_FIELD, "worlds must be a whole number from 1 to %u",
                         JUDGE_MAX_WORLDS);
    }
    open->worlds = (uint32_t)worlds;
    open->policy = json_get(json, "policy");
    if (json_get_number(json, "dt_s") <= 0) {
        return error_set(error, ERROR_BAD_FIELD,
                         "dt_s must be above 0; leave it out if it is not known");
    }
    if (!read_name(json, "name", &open->name, error) || !read_run_id(json, &open->run, error)) {
        return false;
    }
    const struct member members[] = {
        {"engine", .name = &open->engine}, {"stream", .name = &open->stream},
        {"dt_s", .number = &open->dt_s},   {"resume", .boolean = &open->resume},
        {"push", .boolean = &open->push},  {"launch", .name = &open->launch},
    };
    if (!decode_members(json, members, COUNT_OF(members), error)) {
        return false;
    }
    if (!read_tags(reader, text, size, open, error) || !read_parts(reader, &open->parts, error)) {
        return false;
    }
    return wire_check_open(open, error);
}

static bool read_note(struct wire_reader *reader, struct wire_note *note, struct error *error) {
    const cJSON *object = json_get(reader->json, "values");
    if (!object) {
        return refuse_missing("values", error);
    }
    if (!cJSON_IsObject(object)) {
        return error_set(error, ERROR_BAD_FIELD, "values must be an object");
    }
    note->count = (size_t)cJSON_GetArraySize(object);
    if (!decode_json_world(reader->json, &note->world, error) ||
        !outcome_check_count(note->count, error)) {
        return false;
    }
    for (const cJSON *item = object->child; item; item = item->next) {
        struct outcome_value value = {item->string, NAN};
        if (cJSON_IsBool(item)) {
            value.value = cJSON_IsTrue(item);
        } else if (!json_read_number(item, &value.value, error)) {
            return error_set(error, ERROR_BAD_FIELD, "values: %.128s must be a number or boolean",
                             item->string);
        }
        buf_put(&reader->values, &value, sizeof value);
    }
    note->values = (const struct outcome_value *)reader->values.data;
    return buf_check(&reader->values, error);
}

static bool read_finding(const cJSON *json, struct finding *finding, struct error *error) {
    uint64_t count = 1;
    if (!read_name(json, "code", &finding->code, error) ||
        !read_name(json, "a", &finding->a, error) || !read_name(json, "b", &finding->b, error)) {
        return false;
    }
    if (!json_read_string(json_get(json, "message"), FINDING_MAX_MESSAGE_BYTES, &finding->message,
                          error) ||
        !json_read_integer(json_get(json, "count"), UINT32_MAX, &count, error)) {
        return false;
    }
    finding->count = (uint32_t)count;
    return finding_check(finding, error);
}

/* Replaces the parser's error with a better one for three common mistakes. Returns false. */
static bool explain_foreign(const char *text, size_t size, struct error *error) {
    if (size >= 9 && memcmp(text + size - 9, " HTTP/1.", 8) == 0) {
        return error_set(error, ERROR_BAD_JSON,
                         "this is the ingest port; HTTP is on the other one");
    }
    if (size >= 2 && (memcmp(text, "\xff\xfe", 2) == 0 || memcmp(text, "\xfe\xff", 2) == 0 ||
                      memcmp(text, "{\0", 2) == 0)) {
        return error_set(error, ERROR_BAD_JSON, "the text is UTF-16; send it as UTF-8");
    }
    if (size == 1 && (text[0] == '{' || text[0] == '[')) {
        return error_set(error, ERROR_BAD_JSON, "each message must be one object on one line");
    }
    return false;
}

static bool read_type(const cJSON *json, enum wire_type *out, struct error *error) {
    int type = -1;
    if (!cJSON_IsObject(json)) {
        return error_set(error, ERROR_BAD_MESSAGE, "a message must be a JSON object");
    }
    if (!json_read_choice(json_get(json, "type"), type_names, COUNT_OF(type_names), &type, error)) {
        return false;
    }
    if (type < 0) {
        return refuse_missing("type", error);
    }
    *out = (enum wire_type)type;
    return true;
}

bool decode_json(struct wire_reader *reader, const char *text, size_t size,
                 const struct judge *judge, struct wire_message *message, struct error *error) {
    if (size > WIRE_MAX_JSON_BYTES) {
        return refuse_json_size(error);
    }
    assert(!reader->json);
    const cJSON *json = reader->json = json_parse(text, size, error);
    if (!json) {
        return explain_foreign(text, size, error);
    }
    if (!read_type(json, &message->type, error)) {
        return false;
    }
    if (message->type != WIRE_FRAME && !read_name(json, "token", &message->token, error)) {
        return false;
    }
    switch (message->type) {
    case WIRE_OPEN:
        return read_open(reader, text, size, &message->open, error);
    case WIRE_PARTS:
        if (!json_get(json, "parts")) {
            return refuse_missing("parts", error);
        }
        return read_parts(reader, &message->parts, error);
    case WIRE_FRAME:
        if (!judge) {
            return refuse_early_frame(error);
        }
        return decode_json_frame(reader, judge, message, error);
    case WIRE_STRETCH:
        if (!judge) {
            return refuse_early_frame(error);
        }
        return decode_json_stretch(reader, judge, message, error);
    case WIRE_RESET:
        return decode_json_world(json, &message->reset.world, error);
    case WIRE_NOTE:
        return read_note(reader, &message->note, error);
    case WIRE_FINDING:
        return read_finding(json, &message->finding, error);
    case WIRE_HEALTH:
        if (!decode_json_world(json, &message->health.world, error)) {
            return false;
        }
        return read_run_id(json, &message->health.run, error);
    case WIRE_SYNC:
        return json_read_bool(json_get(json, "patient"), &message->sync.patient, error);
    default:
        return true;
    }
}
