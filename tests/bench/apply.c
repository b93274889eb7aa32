/* Prints the CPU seconds that decoding and judging a binary recording takes, with no socket. */
#include "base/file.h"
#include "wire/reader.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

/* Each after the first begins with a rewind. */
#define PASSES 20

static bool time_passes(struct wire_reader *reader, struct wire_input frames, struct judge *judge,
                        struct error *error) {
    uint64_t seq = 0;
    clock_t begun = clock();
    for (int pass = 0; pass < PASSES; pass++) {
        struct wire_input rest = frames;
        if (!wire_apply_frames(reader, &rest, judge, &seq, error) || rest.size > 0) {
            return false;
        }
    }
    printf("%.9f\n", (double)(clock() - begun) / CLOCKS_PER_SEC / PASSES);
    return true;
}

int main(int argc, char **argv) {
    struct buf bytes = {0};
    struct error error;
    if (argc != 2 || !file_read(argv[1], SIZE_MAX, &bytes, &error)) {
        return EXIT_FAILURE;
    }
    struct wire_reader *reader = wire_reader_new();
    struct wire_input input = {bytes.data, bytes.size, true};
    struct wire_message opening;
    struct judge *judge = NULL;
    if (reader && wire_read(reader, &input, NULL, &opening, &error) == WIRE_MESSAGE) {
        judge = wire_open_judge(&opening.open, NULL, &error);
    }
    bool timed = judge && time_passes(reader, input, judge, &error);
    judge_free(judge);
    wire_reader_free(reader);
    buf_free(&bytes);
    return timed ? EXIT_SUCCESS : EXIT_FAILURE;
}
