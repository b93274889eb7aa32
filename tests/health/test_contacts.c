#include "health/fixture.h"

TestSuite(contacts, .fini = close_rig);

Test(contacts, a_world_is_unknown_until_its_first_frame) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    EXPECT_AT(rig, "status", "'UNKNOWN'");
    EXPECT_AT(rig, "t_s", "null");
    rig_step_with(rig, 1, "'contacts':[]");
    EXPECT_AT(rig, "status", "'OK'");
    EXPECT_AT(rig, "max_penetration_m", "0");
    EXPECT_AT(rig, "peak", "null");
}

Test(contacts, a_positive_distance_raises_nothing) {
    rig_open(rig, "'warn_m':0", FLOOR_AND_CUBE);
    rig_step_with(rig, 200,
                  "'contacts':[{'a':0,'b':1,'dist_m':0.05,'thickness_m':0.001,'closing_m_s':90},"
                  "{'a':0,'b':1,'dist_m':0,'thickness_m':0.001,'closing_m_s':90}]");
    EXPECT_AT(rig, "seen_flags", "[]");
    EXPECT_AT(rig, "peak_penetration_m", "0");
}

Test(contacts, the_warning_needs_a_depth_past_warn_m_and_lasts_one_check) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 1, 0.001);
    EXPECT_AT(rig, "flags", "[]");
    rig_hold(rig, 2, just_past(0.001));
    EXPECT_AT(rig, "flags", "['PEN_WARN']");
    EXPECT_AT(rig, "status", "'DEGRADED'");
    rig_hold(rig, 1, 0.0002);
    EXPECT_AT(rig, "status", "'OK'");
    EXPECT_AT(rig, "worst_status", "'DEGRADED'");
    EXPECT_AT(
        rig, "seen",
        "{'PEN_WARN':{'first_t_s':0.00125,'last_t_s':0.0025,'checks':2,'a':'cube','b':'floor',"
        "'depth_m':0.0010000000000000002,'detail':null}}");
    EXPECT_AT(rig, "max_penetration_m", "0.0002");
    EXPECT_AT(rig, "peak", "{'a':'cube','b':'floor','t_s':0.00125}");
}

Test(contacts, a_first_frame_that_warns_raises_start_pen_until_the_reset) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 2, 0.002);
    rig_hold(rig, 1, 0);
    EXPECT_AT(rig, "flags", "['START_PEN']");
    EXPECT_AT(rig, "seen.START_PEN.checks", "1");
    cr_assert(rig_try(rig, "{'type':'reset'}"));
    rig_hold(rig, 1, 0.001);
    rig_hold(rig, 1, 0.002);
    EXPECT_AT(rig, "seen_flags", "['PEN_WARN']");
}

static void expect_limits(const char *parts, const char *limit_m, const char *hard_depth_m) {
    rig_open(rig, "", parts);
    rig_hold(rig, 4, 5);
    EXPECT_AT(rig, "failure.limit_m", limit_m);
    EXPECT_AT(rig, "failure.hard_depth_m", hard_depth_m);
}

Test(contacts, limit_and_hard_depth_follow_thickness_and_size) {
    expect_limits(FLOOR_AND_CUBE, "0.01", "0.02");
    expect_limits(FLOOR ",{'name':'plate','thickness_m':0.005}", "0.0025", "0.005");
    expect_limits(FLOOR ",{'name':'crate','size_m':1,'thickness_m':1}", "0.01", "0.1");
    expect_limits(FLOOR ",{'name':'box','size_m':0.2}", "0.01", "0.02");
    expect_limits(FLOOR ",{'name':'box','size_m':0.25}", "0.01", "0.025");
    expect_limits("{'name':'crate','size_m':1},{'name':'box','size_m':0.5}", "0.01", "0.05");
    expect_limits("{'name':'crate','size_m':1},{'name':'sizeless'}", "0.01", "0.02");
    expect_limits("{'name':'a','kind':'static','size_m':0.1},{'name':'b','size_m':1}", "0.01",
                  "0.1");
    expect_limits("{'name':'a','kind':'static','size_m':9},{'name':'b','kind':'static','size_m':9}",
                  "0.01", "0.02");
    expect_limits("{'name':'a','thickness_m':0.004},{'name':'b','thickness_m':0.008}", "0.002",
                  "0.004");
}

Test(contacts, a_contacts_own_thickness_beats_the_declared_one) {
    rig_open(rig, "", FLOOR ",{'name':'plate','thickness_m':0.002}");
    rig_step_with(rig, 1, "'contacts':[{'a':0,'b':1,'dist_m':-0.005,'thickness_m':0.3}]");
    EXPECT_AT(rig, "clocks", "[]");
    rig_step_with(rig, 1, "'contacts':[{'a':0,'b':1,'dist_m':-0.0001,'thickness_m':0.0002}]");
    EXPECT_AT(rig, "flags", "['START_PEN']");
    rig_step_with(rig, 1, "'contacts':[{'a':0,'b':1,'dist_m':-0.00011,'thickness_m':0.0002}]");
    EXPECT_AT(rig, "flags", "['PEN_WARN','START_PEN']");
    EXPECT_AT(rig, "clocks.0.limit_m", "0.0001");
}

Test(contacts, parts_held_in_the_floor_get_the_reference_verdicts) {
    static const struct {
        const char *plate;
        double depth_m;
        const char *flags_at_once;
        const char *rule;
    } cases[] = {
        {FLOOR ",{'name':'p','thickness_m':0.005}", 0.002, "['PEN_WARN','START_PEN']", "absent"},
        {FLOOR ",{'name':'p','thickness_m':0.005}", 0.003, "['PEN_WARN','START_PEN']", "'dwell'"},
        {FLOOR ",{'name':'p','thickness_m':0.005}", 0.006, "['PEN_WARN','START_PEN']",
         "'hard_depth'"},
        {FLOOR ",{'name':'p','thickness_m':0.002}", 0.0005, "[]", "absent"},
        {FLOOR ",{'name':'p','thickness_m':0.002}", 0.0015, "['PEN_WARN','START_PEN']", "'dwell'"},
        {FLOOR ",{'name':'p','thickness_m':0.002}", 0.0025, "['PEN_WARN','START_PEN']",
         "'hard_depth'"},
        {FLOOR ",{'name':'p','thickness_m':0.0016}", 0.00088, "['PEN_WARN','START_PEN']",
         "'dwell'"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_open(rig, "", cases[i].plate);
        rig_hold(rig, 1, cases[i].depth_m);
        EXPECT_AT(rig, "flags", cases[i].flags_at_once);
        rig_hold(rig, 200, cases[i].depth_m);
        EXPECT_AT(rig, "failure.rule", cases[i].rule);
    }
}

static void close_at(double speed_m_s) {
    rig_step_with(rig, 1, "'contacts':[{'a':0,'b':1,'dist_m':-1e-5,'closing_m_s':%.17g}]",
                  speed_m_s);
}

Test(contacts, fast_contact_needs_a_step_past_half_the_thickness) {
    const char *parts = FLOOR ",{'name':'plate','thickness_m':0.005}";
    rig_open(rig, "", parts);
    close_at(2);
    close_at(-50);
    EXPECT_AT(rig, "seen_flags", "[]");
    close_at(2.0000001);
    EXPECT_AT(rig, "flags", "['FAST_CONTACT']");
    close_at(0);
    EXPECT_AT(rig, "flags", "[]");

    rig_open(rig, "'profile':'training'", parts);
    close_at(50);
    EXPECT_AT(rig, "seen_flags", "[]");
    cr_assert(rig_try(rig, "{'type':'open','parts':[%s]}", parts));
    close_at(50);
    EXPECT_AT(rig, "seen_flags", "[]");
}

Test(contacts, the_first_wins_a_tie) {
    rig_open(rig, "", FLOOR_AND_TWO);
    rig_step_with(rig, 1,
                  "'contacts':[{'a':2,'b':0,'dist_m':-0.002},{'a':0,'b':1,'dist_m':-0.002}]");
    rig_hold(rig, 1, 0.002);
    EXPECT_AT(rig, "peak", "{'a':'ball','b':'floor','t_s':0}");
    EXPECT_AT(rig, "seen.PEN_WARN.a", "'ball'");
    EXPECT_AT(rig, "pairs.0.a", "'ball'");
}

Test(contacts, the_sixteen_deepest_flagged_pairs_are_kept) {
    rig_open(rig, "", FLOOR);
    for (int i = 0; i < 40; i++) {
        int part = i * 7 % 40;
        rig_step_with(rig, 1, "'contacts':[{'a':0,'b':'p%d','dist_m':-0.00%d}]", part, 200 + part);
    }
    EXPECT_AT(rig, "pairs.0", "{'a':'p39','b':'floor','depth_m':0.00239,'flags':['PEN_WARN']}");
    EXPECT_AT(rig, "pairs.15.a", "'p24'");
    EXPECT_AT(rig, "pairs.16", "absent");
    rig_step_with(
        rig, 1, "'contacts':[{'a':'p30','b':0,'dist_m':-0.005},{'a':0,'b':'p39','dist_m':-0.002}]");
    EXPECT_AT(rig, "pairs.0.a", "'p30'");
    EXPECT_AT(rig, "pairs.1.depth_m", "0.00239");
    EXPECT_AT(rig, "pairs.15.a", "'p24'");
}

Test(contacts, a_replaced_part_is_judged_by_its_new_size) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 1, 0.0005);
    cr_assert(rig_try(rig, "{'type':'parts','parts':[{'name':'cube','thickness_m':0.0008}]}"));
    rig_hold(rig, 1, 0.0005);
    EXPECT_AT(rig, "clocks.0.limit_m", "0.0004");
    cr_expect_eq(parts_count(judge_parts(rig->judge)), 2);
}
