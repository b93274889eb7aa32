#include "health/fixture.h"

TestSuite(dwell, .fini = close_rig);

static void hold_two(int count, double cube_m, double ball_m) {
    rig_step_with(rig, count,
                  "'contacts':[{'a':0,'b':1,'dist_m':%.17g},{'a':2,'b':0,'dist_m':%.17g}]", -cube_m,
                  -ball_m);
}

Test(dwell, the_press_fails_when_its_clock_reads_dwell_s) {
    rig_open(rig, "", "{'name':'table','kind':'static'},{'name':'link'}");
    rig_hold(rig, 160, 0);
    rig_hold(rig, 124, 0.01);
    EXPECT_AT(rig, "clocks", "[]");
    rig_hold(rig, 80, just_past(0.01));
    EXPECT_AT(rig, "clocks.0.elapsed_s", "0.09875");
    EXPECT_AT(rig, "failure", "null");
    rig_hold(rig, 1, 0.0187);
    EXPECT_AT(rig, "frames", "365");
    EXPECT_AT(rig, "frozen", "true");
    EXPECT_AT(rig, "flags", "['PEN_FAIL','PEN_WARN']");
    EXPECT_AT(rig, "seen.PEN_WARN.checks", "205");
    EXPECT_AT(rig, "clocks",
              "[{'a':'link','b':'table','elapsed_s':0.1,'depth_m':0.0187,'limit_m':0.01}]");
    EXPECT_AT(
        rig, "failure",
        "{'flag':'PEN_FAIL','rule':'dwell','a':'link','b':'table','t_s':0.455,'depth_m':0.0187,"
        "'limit_m':0.01,'hard_depth_m':0.02,'reason':null,'detail':null,'fit':null,'lean_ratio':"
        "null}");
    EXPECT_AT(rig, "problem",
              "'link is 18.7 mm into table and has been past its 10 mm limit for 0.1 s'");
}

Test(dwell, later_frames_are_counted_but_the_failure_stays) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 81, 0.011);
    rig_hold(rig, 9, 0.5);
    rig_hold(rig, 1, 0);
    EXPECT_AT(rig, "status", "'INVALID'");
    EXPECT_AT(rig, "frozen", "false");
    EXPECT_AT(rig, "failure.depth_m", "0.011");
    EXPECT_AT(rig, "seen.PEN_FAIL.checks", "10");
    EXPECT_AT(rig, "seen.PEN_FAIL.depth_m", "0.5");
    cr_expect_str_eq(buf_text(&rig->effects),
                     "flag 0 PEN_WARN\nflag 0 START_PEN\nflag 0 PEN_FAIL\nfailed 0\n");
}

Test(dwell, one_check_at_the_limit_drops_the_clock) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 80, 0.011);
    rig_hold(rig, 1, 0.01);
    rig_hold(rig, 80, 0.011);
    EXPECT_AT(rig, "failure", "null");
}

Test(dwell, a_pair_is_the_same_in_either_order_and_a_gap_does_not_stop_its_clock) {
    rig_open(rig, "", "{'name':'one'},{'name':'other'}");
    rig_hold(rig, 1, 0.011);
    rig->step = 80;
    rig_step_with(rig, 1, "'contacts':[{'a':1,'b':0,'dist_m':-0.011}]");
    EXPECT_AT(rig, "flags", "['DATA_GAP','PEN_FAIL','PEN_WARN','START_PEN']");
}

Test(dwell, time_is_compared_in_whole_nanoseconds) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    const char *times[] = {"0.2", "0.2999999994", "0.2999999996"};
    for (int i = 0; i < 3; i++) {
        cr_assert(rig_try(
            rig, "{'type':'frame','t_s':%s,'contacts':[{'a':0,'b':1,'dist_m':-0.011}]}", times[i]));
        EXPECT_AT(rig, "failure.t_s", i < 2 ? "absent" : "0.3");
    }
}

Test(dwell, hard_depth_needs_its_checks_in_a_row) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 3, just_past(0.02));
    rig_hold(rig, 5, 0.02);
    rig_hold(rig, 3, just_past(0.02));
    EXPECT_AT(rig, "failure", "null");
    rig_hold(rig, 1, 0.025);
    EXPECT_AT(rig, "problem",
              "'cube is 25 mm into floor and has been past its 20 mm hard depth for 4 checks'");

    rig_open(rig, "'hard_checks':null", FLOOR_AND_CUBE);
    rig_hold(rig, 80, 1);
    EXPECT_AT(rig, "failure", "null");
}

Test(dwell, hard_depth_comes_before_dwell_and_then_the_deepest_pair) {
    rig_open(rig, "", FLOOR_AND_CUBE ",{'name':'plate','thickness_m':0.004}");
    hold_two(77, 0.015, 0);
    hold_two(4, 0.015, 0.005);
    EXPECT_AT(rig, "failure.rule", "'hard_depth'");
    EXPECT_AT(rig, "failure.a", "'plate'");
    EXPECT_AT(rig, "seen.PEN_FAIL.a", "'cube'");

    rig_open(rig, "", FLOOR_AND_TWO);
    hold_two(81, 0.012, 0.013);
    EXPECT_AT(rig, "failure.a", "'ball'");
    EXPECT_AT(rig, "clocks.0.a", "'ball'");
    EXPECT_AT(rig, "pairs.1.flags", "['PEN_FAIL','PEN_WARN','START_PEN']");
}

static void land_in_turn(const char *policy, double depth_m, int checks_each) {
    rig_open(rig, policy, FLOOR_AND_TWO);
    for (int landing = 0; landing < 10; landing++) {
        hold_two(checks_each, landing % 2 ? depth_m : 0, landing % 2 ? 0 : depth_m);
    }
}

Test(dwell, short_landings_by_different_pairs_add_up_only_on_a_world_clock) {
    land_in_turn("", 0.015, 20);
    EXPECT_AT(rig, "failure", "null");
    land_in_turn("'clock':'world'", 0.015, 20);
    EXPECT_AT(rig, "failure.rule", "'dwell'");
    EXPECT_AT(rig, "failure.t_s", "0.1");
    land_in_turn("", 0.03, 2);
    EXPECT_AT(rig, "failure", "null");
    land_in_turn("'clock':'world'", 0.03, 2);
    EXPECT_AT(rig, "failure.rule", "'hard_depth'");
    EXPECT_AT(rig, "failure.t_s", "0.00375");
}

Test(dwell, a_world_clock_takes_the_smallest_dwell_and_names_the_deepest) {
    rig_open(rig, "'clock':'world','overrides':[{'parts':['ball'],'dwell_s':0.01}]", FLOOR_AND_TWO);
    hold_two(20, 0.015, 0);
    EXPECT_AT(rig, "failure", "null");
    hold_two(1, 0.015, 0.011);
    EXPECT_AT(rig, "failure.a", "'cube'");
    EXPECT_AT(rig, "clocks",
              "[{'a':'cube','b':'floor','elapsed_s':0.025,'depth_m':0.015,'limit_m':0.01}]");
}

Test(dwell, cloth_has_no_hard_depth_and_with_flex_fails_off_no_clock) {
    const char *parts = FLOOR ",{'name':'cloth','kind':'flex','thickness_m':0.002}";
    rig_open(rig, "", parts);
    rig_hold(rig, 1, 0);
    rig_hold(rig, 80, 0.0027);
    EXPECT_AT(rig, "seen_flags", "['PEN_WARN']");
    rig_hold(rig, 1, 0.0027);
    EXPECT_AT(rig, "failure.rule", "'dwell'");
    EXPECT_AT(rig, "failure.hard_depth_m", "null");

    rig_open(rig, "'flex_fails':false", parts);
    rig_hold(rig, 200, 0.0027);
    EXPECT_AT(rig, "flags", "['PEN_WARN','START_PEN']");
    EXPECT_AT(rig, "clocks", "[]");
}

Test(dwell, a_recorded_failure_is_never_frozen) {
    rig_open(rig, "'on_fail':'record'", FLOOR_AND_CUBE);
    rig_hold(rig, 4, 1);
    EXPECT_AT(rig, "status", "'INVALID'");
    EXPECT_AT(rig, "frozen", "false");
}
