/*
 * Judges a recording, in either encoding, and prints one JSON object: the judge's memory, and world
 * 0 as it reads after being encoded and decoded.
 */
#include "base/file.h"
#include "wire/reader.h"

#include <stdio.h>
#include <stdlib.h>

/* The recording holds an `open`, and then only messages for a judge. */
static bool judge_all(const struct buf *bytes, struct judge **judge, struct error *error) {
    struct wire_reader *reader = wire_reader_new();
    struct wire_input input = {bytes->data, bytes->size, true};
    struct wire_message message;
    uint64_t seq = 0;
    if (wire_read(reader, &input, NULL, &message, error) == WIRE_MESSAGE) {
        *judge = wire_open_judge(&message.open, NULL, error);
    }
    while (*judge && wire_read(reader, &input, *judge, &message, error) == WIRE_MESSAGE) {
        if (!wire_apply(*judge, &message, &seq, error)) {
            break;
        }
    }
    wire_reader_free(reader);
    return error->code == ERROR_NONE;
}

static void put_stored_world(struct buf *out, const struct judge *judge, struct error *error) {
    struct buf state = {0};
    world_encode(judge_world(judge, 0), &state);
    struct world *world = world_decode(state.data, state.size, error);
    struct world_names names = judge_names(judge);
    json_put_integer(out, "memory_bytes", (int64_t)judge_memory_bytes(judge));
    world_put_json(out, 0, world, &names);
    world_free(world);
    buf_free(&state);
}

int main(int argc, char **argv) {
    struct buf bytes = {0};
    struct buf out = {0};
    struct error error = {0};
    struct judge *judge = NULL;
    if (argc != 2 || !file_read(argv[1], SIZE_MAX, &bytes, &error)) {
        return EXIT_FAILURE;
    }
    json_begin_object(&out, NULL);
    if (judge_all(&bytes, &judge, &error)) {
        put_stored_world(&out, judge, &error);
    }
    json_put_string(&out, "error", error.message);
    json_end_object(&out);
    puts(buf_text(&out));
    judge_free(judge);
    buf_free(&bytes);
    buf_free(&out);
    return EXIT_SUCCESS;
}
