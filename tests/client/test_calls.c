#include "client/simhealth.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

static const simhealth_part parts[] = {{.name = "floor", .kind = SIMHEALTH_STATIC},
                                       {.name = "cube"}};

static simhealth_options local_options(void) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.dt_s = 0.001;
    options.parts = parts;
    options.part_count = 2;
    return options;
}

static simhealth_verdict hold(simhealth_run *run, int step, double depth_m) {
    simhealth_contact contact = {.b = 1, .dist_m = -depth_m};
    simhealth_frame_data frame = {.t_s = step * 0.001, .contacts = &contact, .contact_count = 1};
    simhealth_verdict verdict;
    simhealth_error error;
    cr_assert(simhealth_frame(run, &frame, &verdict, &error), "%s", error.message);
    return verdict;
}

Test(calls, the_verdict_asks_for_the_profiles_action_from_the_failing_step_until_a_reset) {
    const char *profiles[] = {"standard", "precision", "training"};
    const simhealth_action actions[] = {SIMHEALTH_FREEZE, SIMHEALTH_RAISE, SIMHEALTH_GO_ON};
    for (int i = 0; i < 3; i++) {
        simhealth_options options = local_options();
        options.policy = "{\"profile\":\"standard\",\"limit_m\":0.01,\"hard_checks\":2}";
        options.profile = profiles[i];
        simhealth_run *run = simhealth_open(&options, NULL);
        cr_expect_eq(hold(run, 0, 1).status, SIMHEALTH_DEGRADED);
        simhealth_verdict verdict = hold(run, 1, 1);
        cr_expect(verdict.just_failed && verdict.action == actions[i]);
        verdict = hold(run, 2, 0);
        cr_expect(!verdict.just_failed && verdict.action == actions[i]);
        cr_expect_eq(verdict.flags, SIMHEALTH_PEN_FAIL | SIMHEALTH_START_PEN);
        cr_assert(simhealth_reset(run, 0, NULL) && simhealth_get_verdict(run, 0, &verdict, NULL));
        cr_expect(verdict.status == SIMHEALTH_UNKNOWN && !verdict.action && verdict.episode == 1);
        cr_expect(simhealth_close(run, 0, NULL));
    }
}

static void expect_open_refused(simhealth_options options, const char *words) {
    simhealth_error error = {0};
    cr_expect_null(simhealth_open(&options, &error));
    cr_expect(strstr(error.message, words), "wanted \"%s\", got \"%s\"", words, error.message);
}

#define EXPECT_OPTION_REFUSED(member, value, words)                                                \
    do {                                                                                           \
        simhealth_options changed = local_options();                                               \
        changed.member = value;                                                                    \
        expect_open_refused(changed, words);                                                       \
    } while (0)

Test(calls, bad_options_are_refused_by_name) {
    EXPECT_OPTION_REFUSED(struct_size, 0, "simhealth_default_options");
    EXPECT_OPTION_REFUSED(struct_size, sizeof(simhealth_options) + 8, "newer than this library");
    EXPECT_OPTION_REFUSED(launch, "caf\xe9", "launch is not UTF-8");
    EXPECT_OPTION_REFUSED(server, "localhost", "HOST:PORT");
    EXPECT_OPTION_REFUSED(record_path, "/", "cannot write /");
    EXPECT_OPTION_REFUSED(name, "caf\xe9", "name is not UTF-8");
    EXPECT_OPTION_REFUSED(run, "a b", "run must be");
    EXPECT_OPTION_REFUSED(worlds, 0, "worlds must be");
    EXPECT_OPTION_REFUSED(dt_s, -1, "dt_s must be");
    EXPECT_OPTION_REFUSED(policy, "{\"warn\":1}", "unknown key \"warn\"");
    EXPECT_OPTION_REFUSED(profile, "fast", "not \"fast\"");
    EXPECT_OPTION_REFUSED(tag_count, 1, "tags: each needs a key");
    EXPECT_OPTION_REFUSED(parts, NULL, "parts must point");
}

/* As that release's header declared them. */
struct options_0_1_0 {
    size_t struct_size;
    const char *server, *token, *record_path, *name, *run, *engine;
    uint32_t worlds;
    double dt_s;
    const char *policy, *profile;
    const simhealth_tag *tags;
    size_t tag_count;
    const simhealth_part *parts;
    size_t part_count, buffer_bytes;
    bool block_when_full;
    void (*log)(void *context, const char *message);
    void *log_context;
};

Test(calls, the_options_of_the_first_release_still_open_a_run) {
    struct {
        struct options_0_1_0 options;
        const char *not_a_launch;
    } old = {{sizeof old.options, .run = "old", .worlds = 1, .parts = parts, .part_count = 2},
             "\xff"};
    simhealth_run *run = simhealth_open((const simhealth_options *)&old, NULL);
    cr_assert_not_null(run);
    cr_expect_str_eq(simhealth_run_id(run), "old");
    cr_expect_eq(hold(run, 0, 0).status, SIMHEALTH_OK);
    cr_expect(simhealth_close(run, 0, NULL));
}

Test(calls, a_bad_note_is_refused_and_not_counted) {
    simhealth_options options = local_options();
    simhealth_run *run = simhealth_open(&options, NULL);
    simhealth_value values[65] = {{"a", 1}, {"a", 2}, {"\xff", 3}};
    cr_expect_not(simhealth_note(run, 1, values, 1, NULL));
    cr_expect_not(simhealth_note(run, 0, NULL, 1, NULL));
    cr_expect_not(simhealth_note(run, 0, values, 2, NULL));
    cr_expect_not(simhealth_note(run, 0, values + 2, 1, NULL));
    cr_expect_not(simhealth_note(run, 0, values + 3, 1, NULL));
    cr_expect_not(simhealth_note(run, 0, values, 65, NULL));
    simhealth_delivery delivery;
    cr_expect(simhealth_close(run, 0, &delivery));
    cr_expect_eq(delivery.seq, 0);
}

Test(calls, a_bad_frame_is_refused_and_not_counted) {
    simhealth_options options = local_options();
    simhealth_run *run = simhealth_open(&options, NULL);
    const simhealth_frame_data frames[] = {
        {.world = 1},
        {.contact_count = 1},
        {.contacts = &(simhealth_contact){.a = 2}, .contact_count = 1},
        {.contacts = &(simhealth_contact){.a = 1U << 24}, .contact_count = 1},
        {.contacts = &(simhealth_contact){.fields = 1U << 16}, .contact_count = 1},
        {.faults = &(simhealth_fault){.flag = SIMHEALTH_TUNNEL | SIMHEALTH_DIVERGED},
         .fault_count = 1},
        {.fits = &(simhealth_fit_reading){.name = "pin"}, .fit_count = 1},
    };
    for (size_t i = 0; i < sizeof frames / sizeof *frames; i++) {
        cr_expect_not(simhealth_frame(run, &frames[i], NULL, NULL), "frame %zu", i);
    }
    simhealth_delivery delivery;
    cr_expect(simhealth_close(run, 0, &delivery));
    cr_expect_eq(delivery.seq, 0);
}

Test(calls, a_recording_holds_its_failure_before_the_run_is_closed) {
    simhealth_options options = local_options();
    options.record_path = "/dev/null";
    simhealth_run *run = simhealth_open(&options, NULL);
    simhealth_delivery delivery;
    for (int step = 0; step < 4; step++) {
        hold(run, step, 1);
    }
    simhealth_get_delivery(run, &delivery);
    cr_expect_eq(delivery.durable_seq, 4);
    cr_expect(simhealth_close(run, 0, NULL));
}

static void count_log(void *context, const char *message) {
    *(int *)context += strstr(message, "No space left") != NULL;
}

Test(calls, a_full_disk_is_logged_once) {
    int count = 0;
    simhealth_options options = local_options();
    options.record_path = "/dev/full";
    options.log = count_log;
    options.log_context = &count;
    simhealth_run *run = simhealth_open(&options, NULL);
    for (int step = 0; step < 8; step++) {
        hold(run, step, 1);
    }
    cr_expect_eq(count, 1);
    cr_expect_not(simhealth_close(run, 0, NULL));
}

Test(calls, a_recording_to_a_closed_pipe_is_reported_without_a_signal) {
    int ends[2];
    char path[32];
    cr_assert_eq(pipe(ends), 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", ends[1]);
    simhealth_options options = local_options();
    options.record_path = path;
    simhealth_run *run = simhealth_open(&options, NULL);
    close(ends[0]);
    hold(run, 0, 0);
    simhealth_delivery delivery;
    cr_expect_not(simhealth_close(run, 0, &delivery));
    cr_expect_str_eq(delivery.trouble.message, "the recording is incomplete: Broken pipe");
}
