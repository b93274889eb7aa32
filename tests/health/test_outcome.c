#include "health/fixture.h"

#include "health/world.h"

static void open_rig(void) {
    rig_open(rig, "", FLOOR_AND_CUBE);
}

TestSuite(outcome, .init = open_rig, .fini = close_rig);

static void note(const char *values) {
    cr_assert(rig_try(rig, "{'type':'note','values':{%s}}", values), "%s", rig->error.message);
}

Test(outcome, notes_merge_in_the_order_of_their_names) {
    EXPECT_AT(rig, "outcome", "{}");
    note("'seed':7,'return':1");
    rig_hold(rig, 2, 0);
    note("'success':true,'return':-0.1,'fell':false");
    note("");
    EXPECT_AT(rig, "outcome", "{'fell':0,'return':-0.1,'seed':7,'success':1}");
    cr_expect_eq(rig->seq, 5);
}

Test(outcome, what_is_not_finite_removes_its_name) {
    note("'a':1,'b':2,'c':3,'d':4,'e':5");
    note("'a':NaN,'b':Infinity,'d':-1e999,'e':null,'f':NaN");
    EXPECT_AT(rig, "outcome", "{'c':3}");
}

Test(outcome, a_seed_is_exact_or_left_out) {
    note("'seed':1,'env_seed':9007199254740991,'steps':9007199254740992");
    note("'seed':9007199254740993,'Seed2':-18446744073709551615");
    EXPECT_AT(rig, "outcome", "{'env_seed':9007199254740991,'steps':9007199254740992}");
}

Test(outcome, it_ends_with_its_episode_however_that_ends) {
    rig_hold(rig, 2, 0);
    note("'return':1");
    cr_assert(rig_try(rig, "{'type':'reset'}"));
    EXPECT_AT(rig, "outcome", "{}");
    rig_hold(rig, 2, 0);
    note("'return':2");
    rig->step = 0;
    rig_hold(rig, 1, 0);
    EXPECT_AT(rig, "episode", "2");
    EXPECT_AT(rig, "outcome", "{}");
}

Test(outcome, alone_it_is_no_episode_and_does_not_reach_the_next) {
    note("'return':1");
    EXPECT_AT(rig, "worst_status", "'UNKNOWN'");
    cr_assert(rig_try(rig, "{'type':'reset'}"));
    EXPECT_AT(rig, "episode", "0");
    EXPECT_AT(rig, "outcome", "{}");
    note("'return':2");
    judge_close(rig->judge);
    cr_expect_str_eq(buf_text(&rig->effects), "");
}

Test(outcome, the_limits_are_exact_and_a_refusal_changes_nothing) {
    for (int i = 0; i < OUTCOME_MAX_VALUES; i++) {
        cr_assert(rig_try(rig, "{'type':'note','values':{'%0128d':1}}", i));
    }
    EXPECT_REFUSED(rig, rig_try(rig, "{'type':'note','values':{'%0129d':1}}", 0), "128 bytes");
    EXPECT_REFUSED(rig, rig_try(rig, "{'type':'note','values':{'%0128d':2,'x':1}}", 0),
                   "at most 64 names");
    struct outcome_value values[OUTCOME_MAX_VALUES];
    cr_expect_eq(world_outcome(judge_world(rig->judge, 0), values), OUTCOME_MAX_VALUES);
    cr_expect_eq(values[0].value, 1);
    cr_assert(rig_try(rig, "{'type':'note','values':{'x':3,'%0128d':null}}", 0));
    EXPECT_AT(rig, "outcome.x", "3");
}

Test(outcome, once_it_is_empty_the_state_and_memory_are_as_without_it) {
    struct buf before = {0};
    struct buf after = {0};
    rig_hold(rig, 3, 0.002);
    size_t memory_bytes = judge_memory_bytes(rig->judge);
    world_encode(judge_world(rig->judge, 0), &before);
    note("'return':1");
    cr_expect_gt(judge_memory_bytes(rig->judge), memory_bytes);
    note("'return':null");
    world_encode(judge_world(rig->judge, 0), &after);
    cr_expect(before.data[0] == 1 && before.size == after.size);
    cr_expect_arr_eq(before.data, after.data, before.size);
    cr_expect_eq(judge_memory_bytes(rig->judge), memory_bytes);
    buf_free(&before);
    buf_free(&after);
}

Test(outcome, a_state_that_is_cut_short_or_has_a_bad_name_is_refused) {
    struct buf state = {0};
    note("'a':1,'b':2");
    world_encode(judge_world(rig->judge, 0), &state);
    for (size_t size = 0; size < state.size; size++) {
        cr_expect_null(world_decode(state.data, size, &rig->error), "%zu bytes", size);
    }
    for (const char *name = "b\xff"; *name; name++) {
        state.data[2] = (uint8_t)*name;
        cr_expect_null(world_decode(state.data, state.size, &rig->error));
        cr_expect_eq(rig->error.code, ERROR_BAD_STATE);
    }
    buf_free(&state);
}

Test(outcome, a_flags_first_frame_follows_from_its_time) {
    rig->step = 100;
    rig_hold(rig, 1, 0.002);
    rig_hold(rig, 5, 0);
    rig_hold(rig, 9, 1);
    const struct world *world = judge_world(rig->judge, 0);
    cr_expect_eq(world_first_seen_frame(world, FLAG_PEN_WARN), 1);
    cr_expect_eq(world_first_seen_frame(world, FLAG_PEN_FAIL), 10);
    cr_expect_eq(world_first_seen_frame(world, FLAG_TUNNEL), 0);
}
