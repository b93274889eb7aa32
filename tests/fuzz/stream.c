#include "fuzz/fuzz.h"

#include "base/text.h"
#include "wire/reader.h"

static void put_views(struct buf *out, const struct world *world, const struct judge *judge) {
    struct world_names names = judge_names(judge);
    json_begin_array(out, NULL);
    json_begin_object(out, NULL);
    world_put_json(out, 0, world, &names);
    json_end_object(out);
    json_begin_object(out, NULL);
    world_put_timeline_json(out, world, &names);
    json_end_object(out);
    json_begin_object(out, NULL);
    world_put_incident_json(out, world, &names);
    json_end_object(out);
    json_end_array(out);
}

/* Whatever was accepted must be valid JSON, and read the same once it has been stored. */
static void check_world(void *context, const struct world *world) {
    struct buf state = {0};
    struct buf live = {0};
    struct buf stored = {0};
    struct error error;
    world_encode(world, &state);
    struct world *decoded = world_decode(state.data, state.size, &error);
    require(decoded != NULL);
    put_views(&live, world, context);
    put_views(&stored, decoded, context);
    require(strcmp(buf_text(&live), buf_text(&stored)) == 0);
    cJSON *json = json_parse(buf_text(&live), live.size, &error);
    require(json != NULL);
    cJSON_Delete(json);
    world_free(decoded);
    buf_free(&state);
    buf_free(&live);
    buf_free(&stored);
}

static bool take(struct judge **judge, const struct wire_message *message, uint64_t *seq,
                 struct error *error) {
    if (message->type == WIRE_OPEN && !*judge) {
        *judge = wire_open_judge(&message->open, NULL, error);
        return *judge != NULL;
    }
    bool is_request = message->type == WIRE_OPEN || message->type == WIRE_HEALTH ||
                      message->type == WIRE_SYNC || message->type == WIRE_CLOSE;
    return !*judge || is_request || wire_apply(*judge, message, seq, error);
}

void fuzz_stream(const uint8_t *data, size_t size) {
    struct wire_reader *reader = wire_reader_new();
    struct wire_input input = {data, size, true};
    struct judge *judge = NULL;
    struct wire_message message;
    struct error error = {0};
    uint64_t seq = 0;
    while ((!judge || size % 2 || wire_apply_frames(reader, &input, judge, &seq, &error)) &&
           wire_read(reader, &input, judge, &message, &error) == WIRE_MESSAGE &&
           take(&judge, &message, &seq, &error)) {
    }
    require(text_valid_prefix(error.message, strlen(error.message)) == strlen(error.message));
    if (judge) {
        judge_take_changes(judge, &(struct judge_visitor){.context = judge, .world = check_world});
    }
    judge_free(judge);
    wire_reader_free(reader);
}
