/* The reference cases, each stepped by MuJoCo, with every frame's depth checked from the poses. */
#include "rig.h"

#define AGREEMENT_M 10e-6

typedef double overlap_function(const mjModel *model, const mjData *data);

/* How far a box or a sphere reaches along z from its centre. */
static double half_height_m(const mjModel *model, const mjData *data, int geom) {
    const mjtNum *size = model->geom_size + 3 * geom;
    const mjtNum *up = data->geom_xmat + 9 * geom + 6;
    if (model->geom_type[geom] == mjGEOM_SPHERE) {
        return size[0];
    }
    return size[0] * fabs(up[0]) + size[1] * fabs(up[1]) + size[2] * fabs(up[2]);
}

/* Each geom lies flat on the one before it, and the first on the floor. */
static double pile_overlap_m(const mjModel *model, const mjData *data) {
    double overlap_m = 0;
    double top_m = 0;
    for (int geom = 1; geom < model->ngeom; geom++) {
        double centre_m = data->geom_xpos[3 * geom + 2];
        overlap_m = fmax(overlap_m, top_m - (centre_m - half_height_m(model, data, geom)));
        top_m = centre_m + half_height_m(model, data, geom);
    }
    return overlap_m;
}

static double cloth_overlap_m(const mjModel *model, const mjData *data) {
    double overlap_m = 0;
    for (int vertex = 0; vertex < model->nflexvert; vertex++) {
        overlap_m = fmax(overlap_m, model->flex_radius[0] - data->flexvert_xpos[3 * vertex + 2]);
    }
    return overlap_m;
}

/* The poses come from a copy of qpos, since a failing step is taken back. */
static void checked_step(struct rig *rig, mjData *poses, overlap_function *overlap_m) {
    mju_copy(poses->qpos, rig->data->qpos, (int)rig->model->nq);
    mj_kinematics(rig->model, poses);
    mj_flex(rig->model, poses);
    rig_step(rig, 1);
    char *world = simhealth_world_json(collect_run(rig->collector), 0, NULL);
    static const char key[] = "\"max_penetration_m\":";
    double depth_m = strtod(strstr(world, key) + strlen(key), NULL);
    free(world);
    if (!(fabs(depth_m - overlap_m(rig->model, poses)) <= AGREEMENT_M)) {
        cr_assert_fail("at %g s the depth is %g, and by the poses %g", rig->data->time, depth_m,
                       overlap_m(rig->model, poses));
    }
}

static void checked_run(struct rig *rig, double seconds, overlap_function *overlap_m,
                        void (*before_step)(mjData *data)) {
    mjData *poses = mj_makeData(rig->model);
    while (rig->data->time < seconds && rig->verdict.action == SIMHEALTH_GO_ON) {
        if (before_step) {
            before_step(rig->data);
        }
        checked_step(rig, poses, overlap_m);
    }
    mj_deleteData(poses);
}

static void run_stack(struct rig *rig, double cube_kg, double load_kg) {
    rig_open(rig, rig_compile(STACK_SCENE, cube_kg, load_kg));
    checked_run(rig, 1, pile_overlap_m, NULL);
}

Test(reference, a_light_stack_is_ok) {
    struct rig rig = {0};
    run_stack(&rig, 0.05, 5);
    assert_seen(&rig, 0);
    cr_assert_eq(rig.verdict.status, SIMHEALTH_OK);
    assert_near(rig_number(&rig, "max_penetration_m"), 0.27e-3, 0.01e-3);
    rig_close(&rig);
}

Test(reference, heavier_stacks_warn) {
    const double cases[][2] = {{80, 2.8e-3}, {200, 6.9e-3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = {0};
        run_stack(&rig, 0.05, cases[i][0]);
        assert_seen(&rig, SIMHEALTH_PEN_WARN);
        cr_assert_eq(rig.verdict.status, SIMHEALTH_DEGRADED);
        assert_near(rig_number(&rig, "max_penetration_m"), cases[i][1], 0.1e-3);
        rig_close(&rig);
    }
}

Test(reference, crushing_stacks_fail_by_hard_depth_and_freeze) {
    const double cases[][2] = {{0.05, 500}, {0.0025, 2500}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = {0};
        run_stack(&rig, cases[i][0], cases[i][1]);
        assert_seen(&rig, SIMHEALTH_PEN_WARN | SIMHEALTH_PEN_FAIL);
        assert_text(&rig, "failure.rule", "hard_depth");
        cr_assert_gt(rig_number(&rig, "failure.depth_m"), 0.02);
        cr_assert(cJSON_IsTrue(rig_get(&rig, "frozen")));
        assert_near(rig.data->time, rig_number(&rig, "failure.t_s") - 0.00125, 1e-9);
        rig_close(&rig);
    }
}

static void assert_dips_and_ends_ok(mjModel *model, double seconds, double peak_m) {
    struct rig rig = {0};
    rig_open(&rig, model);
    checked_run(&rig, seconds, pile_overlap_m, NULL);
    assert_seen(&rig, SIMHEALTH_PEN_WARN);
    cr_assert_eq(rig.verdict.status, SIMHEALTH_OK);
    assert_near(rig_number(&rig, "peak_penetration_m"), peak_m, fmax(0.02 * peak_m, 0.1e-3));
    rig_close(&rig);
}

Test(reference, bounces_are_seen_and_end_ok) {
    const double cases[][2] = {{0.3, 5.7e-3}, {0.6, 8.0e-3}, {0.9, 10.0e-3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mjModel *model = rig_compile(
            REFERENCE_SCENE("<body pos='0 0 %g'><freejoint/>"
                            "<geom size='.025' priority='1' solref='-110000 -107'/></body>",
                            ""),
            cases[i][0] + 0.025);
        assert_dips_and_ends_ok(model, 3, cases[i][1]);
    }
}

static mjModel *falling_box(double side_m, double mass_kg, double fall_m) {
    double half_m = side_m / 2;
    return rig_compile(REFERENCE_SCENE("<body pos='0 0 %g'><freejoint/>"
                                       "<geom type='box' size='%g %g %g' mass='%g'/></body>",
                                       ""),
                       fall_m + half_m, half_m, half_m, half_m, mass_kg);
}

Test(reference, a_drop_is_seen_and_ends_ok) {
    assert_dips_and_ends_ok(falling_box(0.1, 5, 0.4), 1, 15.7e-3);
}

Test(reference, a_crate_is_seen_and_ends_ok) {
    const double cases[][2] = {{0.05, 6.2e-3}, {0.5, 18e-3}, {2, 39e-3}, {5, 63e-3}, {10, 81e-3}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_dips_and_ends_ok(falling_box(1, 10, cases[i][0]), 2, cases[i][1]);
    }
}

static void hold_plate(struct rig *rig, double thickness_m, double depth_m, double seconds) {
    rig_open(rig, rig_compile(SLIDING_PLATE, thickness_m / 2 - depth_m, thickness_m / 2));
    checked_run(rig, seconds, pile_overlap_m, NULL);
    assert_near(rig_number(rig, "max_penetration_m"), depth_m, 1e-9);
}

Test(reference, held_plates) {
    const uint32_t warns = SIMHEALTH_PEN_WARN | SIMHEALTH_START_PEN;
    const uint32_t fails = warns | SIMHEALTH_PEN_FAIL;
    const struct {
        double thickness_m;
        double depth_m;
        uint32_t seen;
        const char *rule;
        double failure_t_s;
    } cases[] = {
        {5e-3, 2e-3, warns, "", 0},
        {5e-3, 3e-3, fails, "dwell", 0.1},
        {5e-3, 6e-3, fails, "hard_depth", 0.00375},
        {2e-3, 0.5e-3, 0, "", 0},
        {2e-3, 1.5e-3, fails, "dwell", 0.1},
        {2e-3, 2.5e-3, fails, "hard_depth", 0.00375},
        {1.6e-3, 0.88e-3, fails, "dwell", 0.1},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = {0};
        hold_plate(&rig, cases[i].thickness_m, cases[i].depth_m, 0.3);
        assert_seen(&rig, cases[i].seen);
        assert_text(&rig, "failure.rule", cases[i].rule);
        if (cases[i].seen == fails) {
            assert_near(rig_number(&rig, "seen.PEN_WARN.first_t_s"), 0, 0);
            assert_near(rig_number(&rig, "failure.t_s"), cases[i].failure_t_s, 1e-9);
            assert_near(rig_number(&rig, "failure.limit_m"), cases[i].thickness_m / 2, 1e-12);
        }
        rig_close(&rig);
    }
}

static void press_down(mjData *data) {
    data->ctrl[0] = -0.395 * fmax(0, data->time - 0.161);
}

Test(reference, a_press_fails_by_dwell) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile(REFERENCE_SCENE(
                       "<body pos='0 0 .06'><joint name='z' type='slide' damping='20'/>"
                       "<geom name='link' size='.04' mass='.05'/></body>",
                       "<actuator><position joint='z' kp='20000'/></actuator>")));
    checked_run(&rig, 1, pile_overlap_m, press_down);
    assert_text(&rig, "failure.rule", "dwell");
    assert_text(&rig, "failure.a", "link");
    assert_text(&rig, "failure.b", "floor");
    assert_near(rig_number(&rig, "failure.t_s"), 0.455, 1e-9);
    assert_near(rig_number(&rig, "failure.depth_m"), 18.7e-3, 0.1e-3);
    assert_near(rig_number(&rig, "frames"), 365, 0);
    rig_close(&rig);
}

Test(reference, cloth_past_its_thickness_only_warns) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile(REFERENCE_SCENE(
                       "<flexcomp name='cloth' type='grid' dim='2' count='4 4 1' pos='0 0 .001'"
                       " spacing='.05 .05 .05' radius='.001' mass='.05'><edge equality='true'/>"
                       "<contact solref='0.0175 1' solimp='0.95 0.9977 0.0003'/></flexcomp>",
                       "")));
    for (int dof = 2; dof < rig.model->nv; dof += 3) {
        rig.data->qvel[dof] = -0.4;
    }
    checked_run(&rig, 0.3, cloth_overlap_m, NULL);
    assert_seen(&rig, SIMHEALTH_PEN_WARN);
    assert_near(rig_number(&rig, "peak_penetration_m"), 2.7e-3, 0.1e-3);
    assert_text(&rig, "peak.a", "cloth");
    rig_close(&rig);
}
