#include "health/fixture.h"

#define ALLOWED_RAD (asin(0.0122 / hypot(0.02, 0.012)) - atan2(0.012, 0.02))
#define ROW(depth, x, z)                                                                           \
    "{'a':0,'b':1,'dist_m':-" #depth ",'normal':[" #x ",0,0],'pos_m':[0,0," #z "]}"
#define BOTTOM_ROW "{'a':2,'b':0,'dist_m':-1.3e-6,'normal':[1,0,0],'pos_m':[0,0,0]}"

static void open_dowel(void) {
    rig_open(rig,
             "'fits':[{'name':'dowel','peg':['peg'],'bore':['wall*'],'peg_diameter_m':0.012,"
             "'bore_diameter_m':0.0122,'engagement_m':0.02}]",
             "{'name':'peg'},{'name':'wall_px','kind':'static'},{'name':'wall_nx','kind':'static'},"
             "{'name':'seat','kind':'static'}");
}

TestSuite(fits, .init = open_dowel, .fini = close_rig);

static void lean(int count, double ratio, const char *contacts) {
    rig_step_with(rig, count, "'contacts':[%s],'fits':[{'name':'dowel','lean_rad':%.17g}]",
                  contacts, ratio * ALLOWED_RAD);
}

Test(fits, the_allowed_lean_solves_the_clearance) {
    lean(1, 1, "");
    double allowed_rad = rig_number(rig, "fits.0.allowed_lean_rad");
    cr_expect_float_eq(allowed_rad * 180 / M_PI, 0.575, 0.0005);
    cr_expect_float_eq(0.02 * sin(allowed_rad) + 0.012 * cos(allowed_rad), 0.0122, 1e-15);
}

Test(fits, a_ratio_of_1_048_passes_and_1_055_warns) {
    lean(200, 1.048, "");
    EXPECT_AT(rig, "seen_flags", "[]");
    lean(200, 1.055, "");
    EXPECT_AT(rig, "seen_flags", "['FIT_WARN']");
}

Test(fits, a_short_jump_warns_and_stays_visible) {
    lean(20, 1.10, "");
    lean(200, 1.0, "");
    EXPECT_AT(rig, "status", "'OK'");
    EXPECT_AT(rig, "seen.FIT_WARN.checks", "20");
    cr_expect_float_eq(rig_number(rig, "fits.0.peak_lean_ratio"), 1.10, 1e-12);
}

Test(fits, a_jump_held_for_dwell_s_fails) {
    lean(200, 1.079, "");
    lean(80, 1.10, "");
    EXPECT_AT(rig, "failure", "null");
    lean(1, 1.10, ROW(1e-6, 1, 0));
    EXPECT_AT(rig, "failure.rule", "'lean'");
    EXPECT_AT(rig, "failure.fit", "'dowel'");
    EXPECT_AT(rig, "failure.b", "'wall_px'");
    EXPECT_AT(rig, "problem",
              "'the peg of fit dowel leans 1.1 times as far as its clearance allows, "
              "and has been past its limit for 0.1 s'");
}

Test(fits, without_a_reading_the_clock_is_dropped_and_values_are_null) {
    lean(80, 1.10, "");
    rig_step_with(rig, 1, "'contacts':[" ROW(0.0001, 1, 0) "]");
    EXPECT_AT(rig, "flags", "[]");
    EXPECT_AT(rig, "fits.0.lean_ratio", "null");
    EXPECT_AT(rig, "fits.0.wall_penetration_m", "null");
    lean(80, 1.10, "");
    EXPECT_AT(rig, "failure", "null");
}

Test(fits, a_reading_with_no_allowed_lean_is_ignored) {
    rig_step_with(rig, 200,
                  "'contacts':[],'fits':[{'name':'dowel','lean_rad':1,'engagement_m':0.002}]");
    EXPECT_AT(rig, "seen_flags", "[]");
    EXPECT_AT(rig, "fits.0.peak_lean_ratio", "null");
}

Test(fits, a_wall_past_50_micrometres_warns_but_the_seat_does_not) {
    lean(1, 1,
         ROW(0.00005, 1, 0) ",{'a':0,'b':1,'dist_m':-0.0002,'normal':[0.7,0,0.71]},"
                            "{'a':0,'b':3,'dist_m':-0.0002,'normal':[1,0,0]}");
    EXPECT_AT(rig, "flags", "[]");
    EXPECT_AT(rig, "fits.0.wall_penetration_m", "5e-05");
    lean(1, 1, "{'a':0,'b':1,'dist_m':-0.000051,'normal':[0.71,0,0.7]}");
    EXPECT_AT(rig, "flags", "['FIT_WARN']");
}

Test(fits, a_readings_axis_decides_what_is_a_wall) {
    rig_step_with(
        rig, 1,
        "'contacts':[" ROW(
            0.0001, 1,
            0) "],"
               "'fits':[{'name':'dowel','lean_rad':0,'axis':[2,0,0],'direction_rad':1.5}]");
    EXPECT_AT(rig, "fits.0.wall_penetration_m", "0");
    EXPECT_AT(rig, "fits.0.direction_rad", "1.5");
}

Test(fits, patches_give_the_reference_ratios) {
    lean(2, 1, ROW(3.8e-6, 1, 0.0199) "," BOTTOM_ROW);
    cr_expect_float_eq(rig_number(rig, "fits.0.wall_ratio"), 1.026, 0.0005);
    cr_expect_float_eq(rig_number(rig, "fits.0.one_row_ratio"), 1.026, 0.0005);
    lean(2, 1,
         ROW(3.0e-6, 1, 0.019) "," BOTTOM_ROW "," ROW(8.3e-6, 1, 0.0199) "," ROW(0.4e-6, 1, 0.018));
    cr_expect_float_eq(rig_number(rig, "fits.0.wall_ratio"), 1.048, 0.0005);
    cr_expect_float_eq(rig_number(rig, "fits.0.one_row_ratio"), 1.026, 0.0005);
    EXPECT_AT(rig, "fits.0.patches.0.rows", "3");
    EXPECT_AT(rig, "fits.0.patches.1", "{'rows':1,'deepest_m':1.3e-06,'mean_m':1.3e-06}");
    EXPECT_AT(rig, "fits.0.row_switches", "1");
    lean(1, 1, BOTTOM_ROW);
    EXPECT_AT(rig, "fits.0.wall_ratio", "null");
    lean(1, 1, ROW(3.8e-6, 1, 0) "," BOTTOM_ROW);
    EXPECT_AT(rig, "fits.0.one_row_ratio", "null");
    EXPECT_AT(rig, "fits.0.row_switches", "1");
}

Test(fits, a_patch_takes_normals_within_27_degrees) {
    lean(1, 1,
         ROW(3e-6, 1, 0) ",{'a':0,'b':1,'dist_m':-2e-6,'normal':[0.8918,0.4524,0]},"
                         "{'a':0,'b':1,'dist_m':-1e-6,'normal':[0.8902,-0.4555,0]}");
    EXPECT_AT(rig, "fits.0.patches.0.rows", "2");
    EXPECT_AT(rig, "fits.0.patches.1.rows", "1");
}

Test(fits, an_unknown_or_repeated_fit_is_refused_by_name) {
    const char *frame =
        "{'type':'frame','t_s':0,'contacts':[],'fits':[{'name':'dowel','lean_rad':0},";
    EXPECT_REFUSED(rig, rig_try(rig, "%s{'name':'pin','lean_rad':0}]}", frame),
                   "no fit named \"pin\"");
    EXPECT_REFUSED(rig, rig_try(rig, "%s{'name':'dowel','lean_rad':0}]}", frame),
                   "second reading for \"dowel\"");
    EXPECT_AT(rig, "frames", "0");
}
