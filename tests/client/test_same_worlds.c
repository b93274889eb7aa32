#include "base/file.h"
#include "client/failing_heap.h"
#include "client/private_api.h"
#include "client/replayer.h"
#include "client/script.h"

#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

/* The local judge's Worlds, and the stream in both encodings. */
struct played {
    struct buf worlds;
    struct buf binary;
    struct buf lines;
    bool heap_failed;
    bool recorded;
};

static struct played play(uint64_t seed, int steps, long failing_allocation) {
    struct played played = {0};
    struct script script;
    char path[32];
    int recording = memfd_create("recording", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", recording);
    simhealth_options options = script_begin(&script, seed);
    options.record_path = path;
    heap_fail_at(failing_allocation);
    for (simhealth_error error; !(script.run = simhealth_open(&options, &error));) {
        cr_assert_str_eq(error.code, "no_memory", "%s", error.message);
    }
    for (int i = 0; i < steps; i++) {
        script_step(&script);
    }
    played.heap_failed = heap_has_failed();
    heap_fail_at(0);
    put_all_worlds(&played.worlds, client_judge(script.run));
    played.recorded = simhealth_close(script.run, 0, NULL);
    played.lines = script.lines;
    struct error error;
    cr_assert(file_read(path, SIZE_MAX, &played.binary, &error));
    close(recording);
    return played;
}

static void played_free(struct played *played) {
    buf_free(&played->worlds);
    buf_free(&played->binary);
    buf_free(&played->lines);
}

Test(same_worlds, locally_in_both_encodings_and_across_restarts) {
    struct buf all_effects = {0};
    for (uint64_t seed = 0; seed < 48; seed++) {
        struct played played = play(seed, 900, 0);
        struct replay replays[] = {replay_stream(&played.binary, seed, false),
                                   replay_stream(&played.lines, seed, false),
                                   replay_stream(&played.binary, seed + 1, true)};
        for (size_t i = 0; i < COUNT_OF(replays); i++) {
            cr_assert_str_eq(buf_text(&replays[i].worlds), buf_text(&played.worlds),
                             "seed %d, replay %zu", (int)seed, i);
            cr_assert_str_eq(buf_text(&replays[i].effects), buf_text(&replays[0].effects));
            cr_assert_eq(replays[i].seq, 900);
        }
        buf_puts(&all_effects, buf_text(&replays[0].effects));
        for (size_t i = 0; i < COUNT_OF(replays); i++) {
            replay_free(&replays[i]);
        }
        played_free(&played);
    }
    for (int flag = 0; flag < FLAG_COUNT; flag++) {
        cr_expect(strstr(buf_text(&all_effects), flag_names[flag]), "no seed met %s",
                  flag_names[flag]);
    }
    cr_expect(strstr(buf_text(&all_effects), "rewind"));
    buf_free(&all_effects);
}

Test(same_worlds, whichever_allocation_fails) {
    struct played expected = play(3, 250, 0);
    long nth = 1;
    for (bool reached = true; reached; nth++) {
        struct played played = play(3, 250, nth);
        cr_assert_str_eq(buf_text(&played.worlds), buf_text(&expected.worlds), "allocation %ld",
                         nth);
        /* A recording is either whole, or known not to be. */
        cr_assert(!played.recorded ||
                      (played.binary.size == expected.binary.size &&
                       !memcmp(played.binary.data, expected.binary.data, played.binary.size)),
                  "allocation %ld", nth);
        reached = played.heap_failed;
        played_free(&played);
    }
    cr_expect_gt(nth, 100);
    played_free(&expected);
}
