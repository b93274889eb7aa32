#include "health/fixture.h"

TestSuite(episodes, .fini = close_rig);

Test(episodes, a_reset_ends_the_episode_and_clears_everything) {
    rig_open(rig, "'ignore':['PEN_WARN','START_PEN']", FLOOR_AND_CUBE);
    rig_hold(rig, 4, 1);
    cr_assert(rig_try(rig, "{'type':'reset'}"));
    EXPECT_AT(rig, "episode", "1");
    EXPECT_AT(rig, "status", "'UNKNOWN'");
    EXPECT_AT(rig, "timeline.stretch_s", "0");
    rig_hold(rig, 3, 0.03);
    EXPECT_AT(rig, "seen", "{}");
    EXPECT_AT(rig, "peak_penetration_m", "0.03");
    EXPECT_AT(rig, "clocks.0.elapsed_s", "0.0025");
    cr_expect_str_eq(buf_text(&rig->effects),
                     "flag 0 PEN_FAIL\nfailed 0\nended 0 0 reset after 4 as INVALID\n");
}

Test(episodes, a_reset_before_the_first_frame_does_nothing) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    cr_assert(rig_try(rig, "{'type':'reset'}"));
    rig_hold(rig, 1, 0);
    cr_assert(rig_try(rig, "{'type':'reset'}") && rig_try(rig, "{'type':'reset'}"));
    EXPECT_AT(rig, "episode", "1");
    cr_expect_eq(rig->seq, 4);
}

Test(episodes, an_earlier_frame_implies_a_reset_and_an_equal_time_is_another_check) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 3, 0);
    rig->step = 2;
    rig_hold(rig, 1, 0);
    EXPECT_AT(rig, "frames", "4");
    rig->step = 1;
    rig_hold(rig, 1, 0.002);
    EXPECT_AT(rig, "episode", "1");
    EXPECT_AT(rig, "flags", "['PEN_WARN','START_PEN']");
    cr_expect_str_eq(buf_text(&rig->effects),
                     "ended 0 0 rewind after 4 as OK\nflag 0 PEN_WARN\nflag 0 START_PEN\n");
}

Test(episodes, closing_ends_only_begun_episodes_and_keeps_their_state) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 2, 0);
    judge_close(rig->judge);
    EXPECT_AT(rig, "frames", "2");
    cr_expect_str_eq(buf_text(&rig->effects), "ended 0 0 close after 2 as OK\n");
}

Test(episodes, a_million_declared_worlds_take_memory_only_when_used) {
    cr_assert(rig_try(rig, "{'type':'open','worlds':1048576}"));
    cr_assert(rig_try(rig, "{'type':'frame','world':1048575,'t_s':0,'contacts':[]}"));
    cr_expect_lt(judge_memory_bytes(rig->judge), 64 << 10);
}

/* World 0 of another judge that saw `frames` frames at this depth in its episode `episode`. */
static void encode_elsewhere(struct buf *state, int episode, int frames, double depth_m) {
    struct rig other = {0};
    rig_open(&other, "", FLOOR_AND_CUBE);
    for (int i = 0; i < episode; i++) {
        rig_hold(&other, 1, 0);
        cr_assert(rig_try(&other, "{'type':'reset'}"));
    }
    rig_hold(&other, 1, 0);
    rig_hold(&other, frames - 1, depth_m);
    buf_clear(state);
    world_encode(judge_world(other.judge, 0), state);
    rig_close(&other);
}

Test(episodes, adopting_brings_a_failure_with_data_gap_and_counts_nothing_twice) {
    struct buf state = {0};
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 1, 0);
    for (int repeat = 0; repeat < 2; repeat++) {
        encode_elsewhere(&state, 0, 9, 1);
        cr_assert(judge_adopt_episode(rig->judge, state.data, state.size, false, ENDED_BY_RESET,
                                      &rig->error));
        encode_elsewhere(&state, 1, 5, 0);
        cr_assert(judge_adopt_world(rig->judge, state.data, state.size, false, &rig->error));
    }
    buf_free(&state);
    EXPECT_AT(rig, "frames", "5");
    EXPECT_AT(rig, "seen.DATA_GAP.checks", "1");
    cr_expect_str_eq(buf_text(&rig->effects),
                     "flag 0 PEN_WARN\nflag 0 PEN_FAIL\nflag 0 DATA_GAP\nfailed 0\n"
                     "ended 0 0 reset after 9 as INVALID\nflag 0 DATA_GAP\n");
}

Test(episodes, an_episode_whose_end_was_lost_still_reaches_history) {
    struct buf state = {0};
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 2, 0);
    encode_elsewhere(&state, 3, 5, 0);
    cr_assert(judge_adopt_world(rig->judge, state.data, state.size, false, &rig->error));
    EXPECT_AT(rig, "episode", "3");
    cr_expect_str_eq(buf_text(&rig->effects),
                     "flag 0 DATA_GAP\nended 0 0 reset after 2 as DEGRADED\nflag 0 DATA_GAP\n");
    buf_free(&state);
}

Test(episodes, a_state_that_is_cut_short_or_from_another_run_is_refused) {
    struct buf state = {0};
    encode_elsewhere(&state, 0, 9, 1);
    rig_open(rig, "", FLOOR_AND_CUBE);
    for (size_t size = 0; size < state.size; size++) {
        EXPECT_REFUSED(rig, judge_adopt_world(rig->judge, state.data, size, false, &rig->error),
                       "state");
    }
    rig_open(rig, "", FLOOR);
    EXPECT_REFUSED(rig, judge_adopt_world(rig->judge, state.data, state.size, false, &rig->error),
                   "does not have");
    buf_free(&state);
}

static void list_world(void *context, const struct world *world) {
    buf_printf(context, " %u", world_summarize(world).world);
}

Test(episodes, changed_worlds_are_visited_once_each_and_in_their_order) {
    struct buf visited = {0};
    struct judge_visitor visitor = {.context = &visited, .world = list_world};
    cr_assert(rig_try(rig, "{'type':'open','worlds':1000}"));
    static const int worlds[] = {999, 64, 0, 256, 63, 64, 255};
    for (size_t i = 0; i < COUNT_OF(worlds); i++) {
        cr_assert(rig_try(rig, "{'type':'frame','world':%d,'t_s':0,'contacts':[]}", worlds[i]));
    }
    judge_take_changes(rig->judge, &visitor);
    cr_assert(rig_try(rig, "{'type':'reset','world':256}"));
    judge_take_changes(rig->judge, &visitor);
    cr_expect_str_eq(buf_text(&visited), " 0 63 64 255 256 999 256");
    buf_free(&visited);
}
