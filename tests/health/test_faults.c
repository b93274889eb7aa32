#include "health/fixture.h"

TestSuite(faults, .fini = close_rig);

#define WALL_AND_BALL "{'name':'wall','kind':'static','thickness_m':0.002},{'name':'ball'}"

static void push(int a, int b, double depth_m, double x) {
    rig_step_with(rig, 1, "'contacts':[{'a':%d,'b':%d,'dist_m':%g,'normal':[%.17g,%.17g,0]}]", a, b,
                  -depth_m, x, sqrt(1 - x * x));
}

Test(faults, a_normal_must_turn_past_minus_nine_tenths) {
    rig_open(rig, "", WALL_AND_BALL);
    push(0, 1, 0.0015, 1);
    push(0, 1, 0.0015, -0.9);
    EXPECT_AT(rig, "failure", "null");
    rig_open(rig, "", WALL_AND_BALL);
    push(0, 1, 0.0015, 1);
    push(0, 1, 0.0016, -0.900001);
    EXPECT_AT(rig, "failure.flag", "'TUNNEL'");
    EXPECT_AT(rig, "failure.rule", "'reversed_normal'");
    EXPECT_AT(rig, "problem",
              "'ball passed through wall at t = 0.00125 s: their contact reversed at 1.6 mm deep'");
}

Test(faults, a_normal_is_oriented_whichever_part_comes_first) {
    rig_open(rig, "", WALL_AND_BALL);
    push(0, 1, 0.0015, 1);
    push(1, 0, 0.0015, -1);
    EXPECT_AT(rig, "failure", "null");
    push(1, 0, 0.0015, 1);
    EXPECT_AT(rig, "failure.flag", "'TUNNEL'");
}

Test(faults, a_reversal_needs_two_checks_in_a_row_past_the_limit) {
    rig_open(rig, "'hard_checks':null", WALL_AND_BALL);
    push(0, 1, 0.001, 1);
    push(0, 1, 0.0015, -1);
    push(0, 1, 0.001, 1);
    push(0, 1, 0.0015, 1);
    rig_hold(rig, 1, 0.0015);
    push(0, 1, 0.0015, -1);
    rig->step += 2;
    push(0, 1, 0.0015, 1);
    rig_step_with(rig, 1,
                  "'contacts':[{'a':0,'b':1,'dist_m':-0.0015,'normal':[-1,0,0]}],"
                  "'faults':[{'flag':'DATA_GAP'}]");
    EXPECT_AT(rig, "seen_flags", "['DATA_GAP','PEN_WARN']");
}

Test(faults, opposed_contacts_and_cloth_have_no_normal_to_reverse) {
    rig_open(rig, "", WALL_AND_BALL);
    for (int side = -1; side < 9; side += 2) {
        int x = side % 4 == 1 ? 1 : -1;
        rig_step_with(rig, 1,
                      "'contacts':[{'a':0,'b':1,'dist_m':-0.0016,'normal':[%d,0,0]},"
                      "{'a':0,'b':1,'dist_m':-0.0015,'normal':[%d,0,0]}]",
                      x, -x);
    }
    EXPECT_AT(rig, "failure", "null");
    rig_open(rig, "", FLOOR ",{'name':'cloth','kind':'flex','thickness_m':0.002}");
    push(0, 1, 0.0015, 1);
    push(0, 1, 0.0015, -1);
    EXPECT_AT(rig, "failure", "null");
}

Test(faults, a_gap_is_more_than_one_and_a_half_steps) {
    rig_open(rig, "", "");
    const char *times[] = {"0", "0.001875", "0.003750001", "0.005"};
    for (int i = 0; i < 4; i++) {
        cr_assert(rig_try(rig, "{'type':'frame','t_s':%s,'contacts':[]}", times[i]));
        EXPECT_AT(rig, "flags", i < 2 ? "[]" : "['DATA_GAP']");
    }
    EXPECT_AT(rig, "seen.DATA_GAP.checks", "1");
    cr_assert(rig_try(rig, "{'type':'open'}"));
    cr_assert(rig_try(rig, "{'type':'frame','t_s':-4e9,'contacts':[]}"));
    cr_assert(rig_try(rig, "{'type':'frame','t_s':4e9,'contacts':[]}"));
    EXPECT_AT(rig, "flags", "[]");
}

Test(faults, a_distance_that_is_not_finite_diverges_and_is_otherwise_skipped) {
    const char *distances[] = {"NaN", "Infinity", "-Infinity", "null", "-1e999"};
    for (size_t i = 0; i < COUNT_OF(distances); i++) {
        rig_open(rig, "", FLOOR_AND_TWO);
        rig_step_with(rig, 1,
                      "'contacts':[{'a':0,'b':1,'dist_m':%s},{'a':0,'b':2,'dist_m':-0.0005}]",
                      distances[i]);
        EXPECT_AT(rig, "flags", "['DIVERGED']");
        EXPECT_AT(rig, "failure.rule", "'not_finite'");
        EXPECT_AT(rig, "failure.a", "'cube'");
        EXPECT_AT(rig, "peak_penetration_m", "0.0005");
    }
}

Test(faults, reported_faults_last_until_the_reset_and_count_their_checks) {
    rig_open(rig, "", WALL_AND_BALL);
    rig_step_with(rig, 2,
                  "'contacts':[],'faults':[{'flag':'TUNNEL','a':0,'b':1,'detail':'no contact'},"
                  "{'flag':'TUNNEL'}]");
    rig_hold(rig, 1, 0);
    EXPECT_AT(rig, "flags", "['TUNNEL']");
    EXPECT_AT(rig, "seen.TUNNEL",
              "{'first_t_s':0,'last_t_s':0.00125,'checks':2,'a':'ball','b':'wall','depth_m':null,"
              "'detail':'no contact'}");
    EXPECT_AT(rig, "failure.rule", "'reported'");
    EXPECT_AT(rig, "problem", "'ball passed through wall at t = 0 s: no contact'");
}

Test(faults, a_detail_stays_with_its_own_pair_and_every_pair_is_listed) {
    const char *faults = "'faults':[{'flag':'TUNNEL','a':'x','b':'y'},{'flag':'TUNNEL','a':'p','b':"
                         "'q','detail':'p crossed q'}]";
    rig_open(rig, "", WALL_AND_BALL);
    rig_step_with(rig, 1, "'contacts':[],%s", faults);
    EXPECT_AT(rig, "problem", "'p passed through q at t = 0 s: p crossed q'");
    EXPECT_AT(rig, "pairs.0.a", "'x'");
    EXPECT_AT(rig, "pairs.1.a", "'p'");

    rig_open(rig, "", WALL_AND_BALL);
    push(0, 1, 0.0015, 1);
    rig_step_with(rig, 1, "'contacts':[{'a':0,'b':1,'dist_m':-0.0015,'normal':[-1,0,0]}],%s",
                  faults);
    EXPECT_AT(rig, "failure.a", "'ball'");
    EXPECT_AT(rig, "failure.detail", "null");
}

Test(faults, at_one_check_diverged_comes_before_tunnel_before_pen_fail) {
    const char *faults[] = {"{'flag':'TUNNEL'},{'flag':'DIVERGED'}", "{'flag':'TUNNEL'}", ""};
    const char *first[] = {"'DIVERGED'", "'TUNNEL'", "'PEN_FAIL'"};
    for (int i = 0; i < 3; i++) {
        rig_open(rig, "'hard_checks':1", FLOOR_AND_CUBE);
        rig_step_with(rig, 1, "'contacts':[{'a':0,'b':1,'dist_m':-1}],'faults':[%s]", faults[i]);
        EXPECT_AT(rig, "failure.flag", first[i]);
    }
}

Test(faults, an_overflow_leads_the_problem_only_if_it_came_first) {
    const char *overflow = "'contacts':[],'faults':[{'flag':'OVERFLOW','detail':'arena full'}]";
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_step_with(rig, 1, "%s", overflow);
    EXPECT_AT(rig, "status", "'DEGRADED'");
    rig_hold(rig, 4, 0.03);
    EXPECT_AT(
        rig, "problem",
        "'an overflow made the engine drop contacts or constraints at t = 0 s (arena full); after "
        "that, cube is 30 mm into floor and has been past its 20 mm hard depth for 4 checks'");
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 4, 0.03);
    rig_step_with(rig, 1, "%s", overflow);
    cr_expect_null(strstr(rig_at(rig, "problem"), "overflow"));
}

Test(faults, an_ignored_flag_is_never_raised) {
    rig_open(rig, "'ignore':['PEN_FAIL','PEN_WARN','DIVERGED']", FLOOR_AND_CUBE);
    rig_step_with(rig, 90, "'contacts':[{'a':0,'b':1,'dist_m':-1}],'faults':[{'flag':'DIVERGED'}]");
    EXPECT_AT(rig, "seen_flags", "['START_PEN']");
    EXPECT_AT(rig, "failure", "null");
}

Test(faults, the_incident_keeps_the_64_deepest_contacts_of_the_failing_frame) {
    struct buf contacts = {0};
    for (int i = 1; i <= 70; i++) {
        buf_printf(&contacts,
                   "%s{'a':0,'b':1,'dist_m':-%d,'normal':[0,0,1],'force_n':7,'active':true}",
                   i > 1 ? "," : "", i);
    }
    rig_open(rig, "'hard_checks':1", FLOOR_AND_CUBE);
    rig_step_with(rig, 1, "'contacts':[%s]", buf_text(&contacts));
    buf_free(&contacts);
    rig_hold(rig, 1, 99);
    EXPECT_AT(rig, "incident.contact_count", "70");
    EXPECT_AT(
        rig, "incident.contacts.0",
        "{'a':'cube','b':'floor','dist_m':-70,'depth_m':70,'thickness_m':null,'closing_m_s':null,"
        "'normal':[0,0,-1],'pos_m':null,'force_n':7,'active':true}");
    EXPECT_AT(rig, "incident.contacts.63.depth_m", "7");
    EXPECT_AT(rig, "incident.contacts.64", "absent");
}

Test(faults, a_summary_gives_the_first_failure_and_not_a_later_one) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_hold(rig, 1, 0);
    cr_expect_eq(world_summarize(judge_world(rig->judge, 0)).failure_flag, FLAG_COUNT);
    rig_step_with(rig, 1, "'contacts':[],'faults':[{'flag':'TUNNEL'}]");
    rig_step_with(rig, 1, "'contacts':[],'faults':[{'flag':'DIVERGED'}]");
    cr_expect_eq(world_summarize(judge_world(rig->judge, 0)).failure_flag, FLAG_TUNNEL);
}
