/* Every JSON message but the frame. */
#include "wire/decode.h"

static const char *const type_names[] = {
    [WIRE_OPEN] = "open",   [WIRE_PARTS] = "parts",   [WIRE_FRAME] = "frame",
    [WIRE_RESET] = "reset", [WIRE_HEALTH] = "health", [WIRE_SYNC] = "sync",
    [WIRE_CLOSE] = "close",
};

bool refuse_missing(const char *key, struct error *error) {
    return error_set(error, ERROR_BAD_FIELD, "%s is missing", key);
}

bool refuse_before_open(const char *type, struct error *error) {
    return error_set(error, ERROR_NOT_OPEN, "a %s came before open", type);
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

static bool read_run_id(const cJSON *json, const char **run, struct error *error) {
    return read_name(json, "run", run, error) && (!*run || wire_check_run_id(*run, error));
}

static bool read_part(const cJSON *json, struct part *part, struct error *error) {
    int kind = PART_RIGID;
    if (!cJSON_IsObject(json)) {
        return error_set(error, ERROR_BAD_FIELD, "must be an object with a name");
    }
    bool read =
        read_name(json, "name", &part->name, error) &&
        read_name(json, "body", &part->body, error) &&
        json_read_choice(json_get(json, "kind"), part_kind_names, PART_KIND_COUNT, &kind, error) &&
        json_read_number(json_get(json, "thickness_m"), &part->thickness_m, error) &&
        json_read_number(json_get(json, "size_m"), &part->size_m, error) &&
        json_read_number(json_get(json, "soft_m"), &part->soft_m, error) &&
        json_read_number(json_get(json, "mass_kg"), &part->mass_kg, error);
    part->kind = (enum part_kind)kind;
    return read && (part->name || refuse_missing("name", error));
}

static bool read_parts(struct wire_reader *reader, struct wire_parts *out, struct error *error) {
    const cJSON *list = json_get(reader->json, "parts");
    if (list && !cJSON_IsArray(list)) {
        return error_set(error, ERROR_BAD_FIELD, "parts must be an array");
    }
    size_t index = 0;
    for (const cJSON *item = list ? list->child : NULL; item; item = item->next, index++) {
        struct part part = {0};
        if (!read_part(item, &part, error)) {
            return error_context(error, "parts[%zu]", index);
        }
        buf_put(&reader->parts, &part, sizeof part);
    }
    *out = reader_parts(reader);
    return !reader->parts.failed || error_no_memory(error);
}

/* A number keeps its spelling: a 20-digit seed does not survive a double. */
static bool read_tags(struct wire_reader *reader, const char *text, size_t size,
                      struct wire_open *open, struct error *error) {
    const cJSON *object = json_get(reader->json, "tags");
    if (object && (!cJSON_IsObject(object) || cJSON_GetArraySize(object) > WIRE_MAX_TAGS)) {
        return error_set(error, ERROR_BAD_FIELD, "tags must be an object with at most %d members",
                         WIRE_MAX_TAGS);
    }
    const cJSON *first = object ? object->child : NULL;
    if (first) {
        json_number_spellings(text, size, reader->json, object, &reader->text);
    }
    const char *spelling = buf_text(&reader->text);
    for (const cJSON *item = first; item && !reader->text.failed; item = item->next) {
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
    return !(reader->tags.failed || reader->text.failed) || error_no_memory(error);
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
    return read_name(json, "name", &open->name, error) && read_run_id(json, &open->run, error) &&
           read_name(json, "engine", &open->engine, error) &&
           read_name(json, "stream", &open->stream, error) &&
           json_read_number(json_get(json, "dt_s"), &open->dt_s, error) &&
           json_read_bool(json_get(json, "resume"), &open->resume, error) &&
           json_read_bool(json_get(json, "push"), &open->push, error) &&
           read_tags(reader, text, size, open, error) && read_parts(reader, &open->parts, error) &&
           wire_check_open(open, error);
}

/* Says so when the bytes are plainly something else. */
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
    *out = (enum wire_type)type;
    return type >= 0 || refuse_missing("type", error);
}

bool decode_json(struct wire_reader *reader, const char *text, size_t size,
                 const struct judge *judge, struct wire_message *message, struct error *error) {
    if (size > WIRE_MAX_JSON_BYTES) {
        return refuse_json_size(error);
    }
    const cJSON *json = reader->json = json_parse(text, size, error);
    if (!json) {
        return explain_foreign(text, size, error);
    }
    if (!read_type(json, &message->type, error) ||
        (message->type != WIRE_FRAME && !read_name(json, "token", &message->token, error))) {
        return false;
    }
    switch (message->type) {
    case WIRE_OPEN:
        return read_open(reader, text, size, &message->open, error);
    case WIRE_PARTS:
        return json_get(json, "parts") ? read_parts(reader, &message->parts, error)
                                       : refuse_missing("parts", error);
    case WIRE_FRAME:
        return judge ? decode_json_frame(reader, judge, message, error)
                     : refuse_before_open("frame", error);
    case WIRE_RESET:
        return decode_json_world(json, &message->reset.world, error);
    case WIRE_HEALTH:
        return decode_json_world(json, &message->health.world, error) &&
               read_run_id(json, &message->health.run, error);
    case WIRE_SYNC:
        return json_read_bool(json_get(json, "patient"), &message->sync.patient, error);
    default:
        return true;
    }
}
