#include "rig.h"

#define FIT(more)                                                                                  \
    "{\"fits\":[{\"name\":\"dowel\",\"peg\":[\"peg\"],\"bore\":[\"wall*\"],\"peg_diameter_m\":0."  \
    "012,"                                                                                         \
    "\"bore_diameter_m\":0.0122,\"engagement_m\":0.02" more "}]}"

#define DEGREE (M_PI / 180)

Test(fits, peg_side_load_fails_by_its_lean) {
    struct rig rig = {.policy = FIT("")};
    rig_open(&rig, rig_scene("peg_side_load"));
    rig_run(&rig, 2);
    assert_seen(&rig, SIMHEALTH_FIT_WARN | SIMHEALTH_FIT_FAIL);
    assert_text(&rig, "failure.rule", "lean");
    assert_near(rig_number(&rig, "fits.0.allowed_lean_rad"), 0.575 * DEGREE, 0.02 * DEGREE);
    assert_near(rig_number(&rig, "fits.0.direction_rad"), 0, DEGREE);
    cr_assert_gt(rig_number(&rig, "fits.0.wall_penetration_m"), 50e-6);
    cr_assert_gt(rig_number(&rig, "fits.0.wall_ratio"), 1.08);
    rig_close(&rig);
}

/* A square bore along its body's y, off the origin and with walls turned, and a peg along its x. */
static mjModel *bore_on(const char *joint, const char *euler) {
    return rig_compile(
        "<mujoco><option gravity='0 0 0'/><worldbody><body name='block' pos='1 2 3' euler='%s'>%s"
        "<frame pos='.1 0 0' euler='-90 0 0'>"
        "<geom name='wall0' type='box' size='.01 .03 .01' pos='.0161 0 .01'/>"
        "<geom name='wall1' type='box' size='.01 .03 .01' pos='-.0161 0 .01'/>"
        "<geom name='wall2' type='box' size='.0061 .01 .01' pos='0 .0161 .01'/>"
        "<geom name='wall3' type='box' size='.0061 .01 .01' pos='0 -.0161 .01'/></frame></body>"
        "<body><freejoint/><geom name='peg' type='cylinder' size='.006' fromto='0 0 0 .04 0 0'/>"
        "</body></worldbody></mujoco>",
        euler, joint);
}

#define TURNED_FIT FIT(",\"axis\":[0,2,0],\"peg_axis\":[1,0,0]")

/* Puts the middle of the peg's tip at `tip` in the block's frame, leaning towards the block's x. */
static void place_peg(struct rig *rig, const mjtNum tip[3], double lean_rad, mjtNum pointing[3]) {
    mjtNum *qpos = rig->data->qpos + rig->model->nq - 7;
    mjtNum turn[4];
    mj_kinematics(rig->model, rig->data);
    mju_mulMatVec3(qpos, rig->data->xmat + 9, tip);
    mju_addTo3(qpos, rig->data->xpos + 3);
    mju_axisAngle2Quat(turn, (mjtNum[]){0, 0, 1}, M_PI / 2 - lean_rad);
    mju_mulQuat(qpos + 3, rig->data->xquat + 4, turn);
    mju_rotVecQuat(pointing, (mjtNum[]){1, 0, 0}, qpos + 3);
    mju_zero(rig->data->qvel, (int)rig->model->nv);
}

static double direction_about(const mjtNum axis[3], const mjtNum pointing[3]) {
    mjtNum reference[3] = {fabs(axis[0]) < M_SQRT1_2, fabs(axis[0]) >= M_SQRT1_2, 0};
    mjtNum quarter[3];
    mjtNum zero[3];
    mju_cross(quarter, axis, reference);
    mju_cross(zero, quarter, axis);
    return atan2(mju_dot3(pointing, quarter), mju_dot3(pointing, zero));
}

Test(fits, the_lean_is_read_in_a_fixed_or_moving_bore_at_any_orientation) {
    const char *eulers[] = {"0 0 0", "0 0 -90", "180 0 0", "37 -58 112"};
    for (size_t i = 0; i < 2 * COUNT_OF(eulers); i++) {
        bool moving = i % 2;
        struct rig rig = {.policy = TURNED_FIT};
        rig_open(&rig, bore_on(moving ? "<joint axis='1 2 3'/>" : "", eulers[i / 2]));
        for (int step = 0; step < 3; step++) {
            rig.data->qpos[0] = moving ? 0.7 * step : 0;
            mjtNum pointing[3];
            place_peg(&rig, (mjtNum[]){0.1 - 0.00005, 0, 0}, 0.3 * DEGREE, pointing);
            const mjtNum *block = rig.data->xmat + 9;
            double direction = direction_about((mjtNum[]){block[1], block[4], block[7]}, pointing);
            rig_step(&rig, 1);
            double allowed_rad = rig_number(&rig, "fits.0.allowed_lean_rad");
            assert_near(allowed_rad, 0.575 * DEGREE, 0.001 * DEGREE);
            assert_near(rig_number(&rig, "fits.0.lean_ratio") * allowed_rad, 0.3 * DEGREE, 1e-12);
            assert_near(remainder(rig_number(&rig, "fits.0.direction_rad") - direction, 2 * M_PI),
                        0, 1e-9);
        }
        assert_seen(&rig, 0);
        rig_close(&rig);
    }
}

Test(fits, a_peg_is_seated_from_nine_tenths_in_and_only_inside) {
    const struct {
        mjtNum tip[3];
        bool seated;
    } cases[] = {
        {{0.1, 0.0019, 0}, true},  {{0.1, 0.0021, 0}, false},  {{0.1, 0.05, 0}, false},
        {{0.1, -0.0219, 0}, true}, {{0.1, -0.0221, 0}, false}, {{0.15, 0, 0}, false},
        {{0.1, 0, -0.04}, false},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = {.policy = TURNED_FIT};
        mjtNum pointing[3];
        rig_open(&rig, bore_on("", "37 -58 112"));
        place_peg(&rig, cases[i].tip, 0, pointing);
        rig_step(&rig, 1);
        cr_assert_eq(rig_get(&rig, "fits.0.lean_ratio") != NULL, cases[i].seated, "case %zu", i);
        rig_close(&rig);
    }
}

Test(fits, a_peg_on_its_way_in_raises_nothing_though_it_leans_all_it_can) {
    struct rig rig = {.policy = TURNED_FIT};
    rig_open(&rig, bore_on("", "37 -58 112"));
    for (int step = 0; step <= 800; step++) {
        double in_m = 0.004 + 0.016 * step / 800;
        double lean_rad = 0.0002 / in_m;
        mjtNum pointing[3];
        place_peg(&rig, (mjtNum[]){0.1 - 0.0001, 0.02 - in_m, 0}, lean_rad, pointing);
        rig_step(&rig, 1);
    }
    assert_seen(&rig, 0);
    assert_near(rig_number(&rig, "fits.0.peak_lean_ratio"), 1, 0.01);
    rig_close(&rig);
}
