#include "health/fixture.h"

#include <stdio.h>

TestSuite(advice, .fini = close_rig);

Test(advice, a_heavy_load_on_a_light_part_points_at_the_mass_ratio) {
    rig_open(rig, "", FLOOR ",{'name':'cube','mass_kg':0.05},{'name':'load','mass_kg':500}");
    rig_hold(rig, 1, 0);
    rig_step_with(rig, 4,
                  "'contacts':[{'a':0,'b':1,'dist_m':-0.021},{'a':1,'b':2,'dist_m':-0.015}]");
    EXPECT_AT(
        rig, "advice.0",
        "{'code':'mass_ratio','message':'load is 10000 times as heavy as cube, which it presses "
        "on: bring the mass ratio down'}");
    EXPECT_AT(rig, "advice.1.code", "'stiffer_contact'");
    EXPECT_AT(rig, "advice.2.code", "'training_profile'");
}

Test(advice, an_overlap_from_the_first_frame_points_at_the_start_pose) {
    rig_open(rig, "", FLOOR ",{'name':'crate','thickness_m':0.1}");
    rig_hold(rig, 4, 0.08);
    EXPECT_AT(rig, "advice.0.code", "'start_pose'");
    /* It is more than half buried, so training would not accept it either. */
    EXPECT_AT(rig, "advice.1", "absent");
}

Test(advice, after_an_overflow_only_more_memory_is_suggested) {
    rig_open(rig, "", FLOOR_AND_CUBE);
    rig_step_with(rig, 4, "'contacts':[{'a':0,'b':1,'dist_m':-1}],'faults':[{'flag':'OVERFLOW'}]");
    EXPECT_AT(rig, "advice.0.code", "'more_memory'");
    EXPECT_AT(rig, "advice.1", "absent");
    EXPECT_AT(rig, "accepting_override", "null");
}

Test(advice, the_accepting_override_accepts_the_overlap_whatever_the_names) {
    const char *parts = "{'name':'wall[1]','kind':'static'},{'name':'clip*','thickness_m':0.004}";
    rig_open(rig, "", parts);
    rig_hold(rig, 4, 0.0235);
    char policy[256];
    snprintf(policy, sizeof policy, "'overrides':[%s]", rig_at(rig, "accepting_override"));
    rig_open(rig, policy, parts);
    rig_hold(rig, 200, 0.0235);
    EXPECT_AT(rig, "seen_flags", "[]");
    EXPECT_AT(rig, "advice", "[]");
}
