/* True depth where the engine's `dist` misleads, or is missing. */
#include "rig.h"

static mjModel *ball_over_terrain(const char *attributes, double height_m) {
    return rig_compile("<mujoco><option gravity='0 0 0'/>"
                       "<asset><hfield name='flat' nrow='5' ncol='5' size='1 1 .1 .1'/></asset>"
                       "<worldbody><geom name='terrain' type='hfield' hfield='flat'/>"
                       "<body pos='.13 .21 %.9f'><freejoint/><geom size='.05' %s/></body>"
                       "</worldbody></mujoco>",
                       0.05 + height_m, attributes);
}

Test(depth, a_margin_adds_nothing_against_a_heightfield) {
    const char *attributes[] = {"", "margin='.005'", "margin='.005' gap='.005'"};
    const double heights_m[] = {0.002, -0.0005, -0.003};
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        for (size_t j = 0; j < COUNT_OF(heights_m); j++) {
            struct rig rig = {0};
            rig_open(&rig, ball_over_terrain(attributes[i], heights_m[j]));
            rig_step(&rig, 1);
            assert_near(rig_number(&rig, "max_penetration_m"), fmax(0, -heights_m[j]), 10e-6);
            rig_close(&rig);
        }
    }
}

static mjModel *sleepy_stack(double load_kg) {
    mjModel *model = rig_compile(STACK_SCENE, 0.05, load_kg);
    model->opt.enableflags |= mjENBL_SLEEP;
    return model;
}

Test(depth, a_sleeping_body_keeps_its_contacts_until_it_wakes) {
    struct rig rig = {0};
    rig_open(&rig, sleepy_stack(200));
    rig_run(&rig, 2);
    cr_assert_eq(rig.data->ncon, 0, "the engine has put the stack to sleep");
    cr_assert_eq(rig.verdict.flags, SIMHEALTH_PEN_WARN);
    assert_near(rig_number(&rig, "max_penetration_m"), 6.9e-3, 0.1e-3);
    assert_near(rig_number(&rig, "seen.PEN_WARN.last_t_s") -
                    rig_number(&rig, "seen.PEN_WARN.first_t_s"),
                (rig_number(&rig, "seen.PEN_WARN.checks") - 1) * 0.00125, 1e-9);

    rig_reset(&rig);
    rig_step(&rig, 3);
    cr_assert_eq(rig.data->ncon, 0);
    assert_near(rig_number(&rig, "max_penetration_m"), 6.9e-3, 0.1e-3);

    rig.data->qpos[2] = 1;
    rig.data->qpos[9] = 2;
    rig_step(&rig, 1);
    assert_near(rig_number(&rig, "max_penetration_m"), 0, 0);
    rig_close(&rig);
}

Test(depth, a_body_that_starts_asleep_in_the_floor_fails) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile(REFERENCE_SCENE(
                       "<body pos='0 0 .035' sleep='init'><freejoint/>"
                       "<geom name='crate' type='box' size='.05 .05 .05'/></body>"
                       "<body pos='1 0 0' sleep='init'><freejoint/>"
                       "<geom name='ghost' size='.05' contype='2' conaffinity='2'/></body>",
                       "<option><flag sleep='enable'/></option>")));
    rig_run(&rig, 0.2);
    assert_text(&rig, "failure.rule", "dwell");
    assert_text(&rig, "failure.a", "crate");
    assert_near(rig_number(&rig, "peak_penetration_m"), 0.015, 10e-6);
    rig_close(&rig);
}

#if mjVERSION_HEADER >= 4000000
Test(depth, a_speculative_contact_has_none) {
    for (int speed = 5; speed <= 50; speed += 3) {
        struct rig rig = {0};
        mjModel *model = rig_scene("tunnel_no_contact");
        model->opt.enableflags |= mjENBL_SPECULATIVE;
        rig_open(&rig, model);
        rig.data->qvel[0] = speed;
        rig.data->qpos[0] = -0.2237;
        double lowest_dist_m = 0;
        double overlap_m = 0;
        for (int step = 0; step < 40; step++) {
            overlap_m = fmax(overlap_m, rig.data->qpos[0] + 0.006);
            rig_step(&rig, 1);
            lowest_dist_m = fmin(lowest_dist_m, rig.data->ncon ? rig.data->contact[0].dist : 0);
        }
        cr_assert_lt(lowest_dist_m, -overlap_m - 0.01, "the engine's own figure is far too deep");
        assert_near(rig_number(&rig, "peak_penetration_m"), overlap_m, 10e-6);
        cr_assert_not(rig.verdict.seen_flags & SIMHEALTH_TUNNEL);
        rig_close(&rig);
    }
}
#endif

Test(depth, rk4_gives_the_same_verdicts) {
    const double loads_kg[] = {5, 200, 500};
    const simhealth_status statuses[] = {SIMHEALTH_OK, SIMHEALTH_DEGRADED, SIMHEALTH_INVALID};
    for (size_t i = 0; i < COUNT_OF(loads_kg); i++) {
        struct rig rig = {0};
        rig_open(&rig, rig_compile(STACK_SCENE, 0.05, loads_kg[i]));
        rig.model->opt.integrator = mjINT_RK4;
        rig_run(&rig, 0.5);
        cr_assert_eq(rig.verdict.status, statuses[i]);
        cr_assert_not(rig.verdict.seen_flags & SIMHEALTH_DATA_GAP);
        rig_close(&rig);
    }
}

Test(depth, every_kind_of_flex_settles_on_a_ball_and_the_floor) {
    const char *flexes[][2] = {
        {"dim='1' count='9 1 1'", "<edge equality='true'/>"},
        {"dim='2' count='5 5 1'", "<edge equality='true'/>"},
        {"dim='3' count='3 3 2'", "<edge equality='true'/>"},
#if mjVERSION_HEADER >= 3015000
        {"dim='3' count='3 3 2' dof='trilinear'",
         "<contact selfcollide='none'/><elasticity young='5e3' damping='.002'/>"},
#endif
    };
    for (size_t i = 0; i < COUNT_OF(flexes); i++) {
        struct rig rig = {.every_field = true};
        rig_open(&rig, rig_compile(
                           "<mujoco><option timestep='.001'/><worldbody>"
                           "<geom type='plane' size='1 1 1'/><geom name='ball' size='.03'/>"
                           "<flexcomp name='soft' type='grid' spacing='.04 .04 .04' pos='.01 0 .06'"
                           " radius='.005' mass='.2' %s>%s</flexcomp></worldbody></mujoco>",
                           flexes[i][0], flexes[i][1]));
        rig_run(&rig, 0.25);
        cr_assert_neq(rig.verdict.status, SIMHEALTH_INVALID, "%s", rig_text(&rig, "problem"));
        cr_assert_gt(rig_number(&rig, "peak_penetration_m"), 0);
        assert_text(&rig, "peak.a", "soft");
        assert_near(rig_part(&rig, "soft")->thickness_m, i < 2 ? 0.01 : 0, 0);
        rig_close(&rig);
    }
}

Test(depth, cloth_that_lands_fast_is_a_fast_contact) {
    const double speeds[] = {0.7, 0.9};
    for (size_t i = 0; i < COUNT_OF(speeds); i++) {
        struct rig rig = {0};
        rig_open(&rig,
                 rig_compile(REFERENCE_SCENE(
                     "<geom type='box' size='.2 .2 .1'/>"
                     "<flexcomp name='cloth' type='grid' dim='2' count='3 3 1' pos='0 0 .1009'"
                     " spacing='.05 .05 .05' radius='.001'><edge equality='true'/></flexcomp>",
                     "")));
        for (int dof = 2; dof < rig.model->nv; dof += 3) {
            rig.data->qvel[dof] = -speeds[i];
        }
        rig_step(&rig, 1);
        assert_seen(&rig, i ? SIMHEALTH_FAST_CONTACT : 0);
        rig_close(&rig);
    }
}
