/* grasp_m, which lets the training profile take thin pads, and the override that covers a grasp. */
#include "health/fixture.h"

TestSuite(grasp, .fini = close_rig);

#define TRAINING "'profile':'training'"
#define PAD "{'name':'pad','thickness_m':0.006}"
#define MOVING(thickness) "{'name':'it','thickness_m':" #thickness "}"
#define STATIC(thickness) "{'name':'it','kind':'static','thickness_m':" #thickness "}"

#define THUMB ",{'name':'thumb','thickness_m':0.006}"
#define THUMB_TOUCHES "{'a':0,'b':2,'dist_m':-0.0009}"

/* The second part presses into the first, and the last does so just over a tenth as deep. */
static bool fails_at(const char *policy, const char *parts, double depth_m) {
    rig_open(rig, policy, parts);
    rig_step_with(rig, 200,
                  "'contacts':[{'a':0,'b':1,'dist_m':%.17g},{'a':0,'b':2,'dist_m':%.17g}]",
                  -depth_m, -0.101 * depth_m);
    return strcmp(rig_at(rig, "failure"), "null") != 0;
}

static void expect_limit(const char *policy, const char *parts, double limit_m) {
    cr_expect_not(fails_at(policy, parts, limit_m * 0.999), "%s %s", policy, parts);
    cr_expect(fails_at(policy, parts, limit_m * 1.001), "%s %s", policy, parts);
}

Test(grasp, it_ends_where_the_middles_meet_or_the_thinner_part_is_swallowed) {
    expect_limit(TRAINING, MOVING(0.06) ",{'name':'finger','thickness_m':0.01}" THUMB, 0.025);
    expect_limit(TRAINING, MOVING(0.016) "," PAD THUMB, 0.011);
    expect_limit(TRAINING, MOVING(0.04) "," PAD THUMB, 0.018);
    expect_limit(TRAINING, MOVING(0.04) ",{'name':'shim','thickness_m':0.0005}" THUMB, 0.0015);
    expect_limit(TRAINING,
                 MOVING(0.2) ",{'name':'crate','thickness_m':0.1}"
                             ",{'name':'thumb','thickness_m':0.02}",
                 0.05);
}

Test(grasp, a_table_a_wall_and_the_ground_have_none) {
    expect_limit(TRAINING, STATIC(0.2) "," PAD THUMB, 0.003);
    expect_limit(TRAINING, STATIC(0.005) ",{'name':'hand','thickness_m':0.03}" THUMB, 0.0025);
    expect_limit(TRAINING, FLOOR "," PAD THUMB, 0.003);
}

Test(grasp, it_takes_thinner_moving_parts_of_two_bodies) {
#define ON(body)                                                                                   \
    "{'name':'pad','body':'left','thickness_m':0.006},{'name':'tip','body':'" body                 \
    "','thickness_m':0.006}"
    expect_limit(TRAINING, MOVING(0.04) "," ON("right"), 0.018);
    expect_limit(TRAINING, MOVING(0.04) "," ON("left"), 0.003);
    expect_limit(TRAINING, MOVING(0.04) "," PAD ",{'name':'crate','thickness_m':0.1}", 0.003);
    expect_limit(TRAINING,
                 MOVING(0.04) "," PAD ",{'name':'shelf','kind':'static','thickness_m':0.005}",
                 0.003);
    expect_limit(TRAINING, MOVING(0.04) ",{'name':'twin','thickness_m':0.04}" THUMB, 0.02);
}

/* Two pads on the two halves of one body. The first is 5 mm deep, and pushes along x. */
static bool fails_against(const char *second) {
    rig_open(rig, TRAINING,
             "{'name':'near','body':'mug','thickness_m':0.04}," PAD
             ",{'name':'far','body':'mug','thickness_m':0.04}" THUMB);
    rig_step_with(rig, 200, "'contacts':[{'a':1,'b':0,'dist_m':-0.005,'normal':[1,0,0]},{%s}]",
                  second);
    return strcmp(rig_at(rig, "failure"), "null") != 0;
}

Test(grasp, the_second_pad_pushes_back_on_any_part_of_the_body) {
    cr_expect_not(fails_against("'a':3,'b':2,'dist_m':-0.005,'normal':[-1,0,0]"));
    cr_expect_not(fails_against("'a':2,'b':3,'dist_m':-0.005,'normal':[1,2,0]"));
    cr_expect(fails_against("'a':3,'b':2,'dist_m':-0.005,'normal':[1,0,0]"));
    cr_expect(fails_against("'a':3,'b':2,'dist_m':-0.005,'normal':[0,1,0]"));
    cr_expect(fails_against("'a':3,'b':2,'dist_m':-0.0004"));
}

Test(grasp, a_normal_that_a_sender_may_leave_out_changes_nothing) {
    cr_expect_not(fails_against("'a':3,'b':2,'dist_m':-0.002"));
    cr_expect_not(fails_against("'a':3,'b':2,'dist_m':-0.002,'normal':[1,0,0]"));
}

Test(grasp, only_training_has_it_and_not_as_release_0_1_wrote_that) {
    expect_limit("'profile':'standard'", MOVING(0.04) "," PAD THUMB, 0.003);
    expect_limit("'profile':'precision'", MOVING(0.04) "," PAD THUMB, 0.003);
    expect_limit(TRAINING ",'thin_part':true", MOVING(0.04) "," PAD THUMB, 0.003);
    expect_limit(TRAINING ",'thin_part':true,'grasp_m':0.012", MOVING(0.04) "," PAD THUMB, 0.012);
}

Test(grasp, it_does_not_raise_limit_m_and_holds_for_a_shared_clock) {
    expect_limit(TRAINING ",'limit_m':0.005", MOVING(0.04) "," PAD THUMB, 0.005);
    expect_limit(TRAINING ",'clock':'world','dwell_s':0", MOVING(0.04) "," PAD THUMB, 0.018);
}

Test(grasp, a_grasp_still_warns_and_still_shows_a_reversed_normal) {
    rig_open(rig, TRAINING, MOVING(0.007) "," PAD THUMB);
    rig_step_with(rig, 1,
                  "'contacts':[{'a':0,'b':1,'dist_m':-0.004,'normal':[1,0,0]}," THUMB_TOUCHES "]");
    EXPECT_AT(rig, "flags", "['PEN_WARN','START_PEN']");
    rig_step_with(rig, 1,
                  "'contacts':[{'a':0,'b':1,'dist_m':-0.004,'normal':[-1,0,0]}," THUMB_TOUCHES "]");
    EXPECT_AT(rig, "failure.rule", "'reversed_normal'");
}

#define GRIPPER "{'name':'x7'},{'name':'mug'},{'name':'thumb'},{'name':'handle'}"
#define PUSH(a, b, depth, normal, x)                                                               \
    "{'a':" #a ",'b':" #b ",'dist_m':-" #depth ",'normal':" normal ",'pos_m':[" #x ",0,0]}"

static void fail_with(const char *contacts) {
    rig_open(rig, "", GRIPPER);
    rig_step_with(rig, 4, "'contacts':[%s]", contacts);
}

Test(grasp, the_override_names_what_is_squeezed) {
    fail_with(PUSH(0, 1, 0.022, "[1,0,0]", 0) "," PUSH(1, 2, 0.001, "[1,0,0]", 0.04));
    EXPECT_AT(rig, "accepting_override.parts", "['mug']");
    EXPECT_AT(rig, "accepting_override.thin_part", "false");
}

Test(grasp, the_override_names_both_geoms_of_an_object_that_is_held_by_two) {
    fail_with(PUSH(0, 1, 0.022, "[1,0,0]", 0) "," PUSH(2, 3, 0.02, "[-1,0,0]", 0.08));
    EXPECT_AT(rig, "accepting_override.parts", "['mug','handle']");
}

Test(grasp, two_feet_on_one_floor_are_no_grasp) {
    fail_with(PUSH(0, 1, 0.022, "[0,0,-1]", 0) "," PUSH(2, 1, 0.02, "[0,0,-1]", 0.3));
    EXPECT_AT(rig, "accepting_override.pair", "['x7','mug']");
}

Test(grasp, nor_are_two_limbs_that_are_buried_in_it_one_behind_the_other) {
    fail_with(PUSH(0, 1, 0.03, "[-1,0,0]", 0) "," PUSH(2, 1, 0.025, "[-1,0,0]", 0.1));
    EXPECT_AT(rig, "accepting_override.pair", "['x7','mug']");
    fail_with(PUSH(0, 1, 0.03, "[-1,0,0]", 0) "," PUSH(2, 1, 0.025, "[-1,0,0]", -0.1));
    EXPECT_AT(rig, "accepting_override.pair", "['x7','mug']");
}
