/* Faults that depth alone misses. */
#include "rig.h"

static void run_scene(struct rig *rig, const char *name) {
    rig_open(rig, rig_scene(name));
    rig_run(rig, 2);
}

static void assert_names_both(struct rig *rig, const char *a, const char *b) {
    assert_text(rig, "failure.a", a);
    assert_text(rig, "failure.b", b);
}

Test(scenes, servo_press_fails_under_every_profile) {
    const char *policies[] = {NULL, TRAINING_POLICY};
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct rig rig = {.policy = policies[i]};
        run_scene(&rig, "servo_press");
        assert_text(&rig, "failure.flag", "PEN_FAIL");
        assert_names_both(&rig, "tip", "table");
        rig_close(&rig);
    }
}

Test(scenes, spawn_overlap_starts_inside) {
    struct rig rig = {0};
    run_scene(&rig, "spawn_overlap");
    assert_seen(&rig, SIMHEALTH_START_PEN | SIMHEALTH_PEN_WARN | SIMHEALTH_PEN_FAIL);
    rig_close(&rig);
    rig.policy = TRAINING_POLICY;
    run_scene(&rig, "spawn_overlap");
    assert_seen(&rig, SIMHEALTH_START_PEN | SIMHEALTH_PEN_WARN);
    rig_close(&rig);
}

Test(scenes, tunnel_no_contact_names_both) {
    struct rig rig = {0};
    run_scene(&rig, "tunnel_no_contact");
    assert_seen(&rig, SIMHEALTH_TUNNEL);
    assert_names_both(&rig, "pellet", "pane");
    assert_mentions(rig_text(&rig, "failure.detail"), "20 m/s");
    cr_assert_lt(rig.data->qpos[0], 0, "it is frozen on the near side");
    rig_close(&rig);
}

Test(scenes, hidden_autoreset_diverges_each_time_in_one_episode) {
    struct rig rig = {0};
    run_scene(&rig, "hidden_autoreset");
    assert_seen(&rig, SIMHEALTH_DIVERGED);
    assert_mentions(rig_text(&rig, "failure.detail"), "qacc[0] of arm");
    assert_mentions(rig_text(&rig, "failure.detail"), "silently reset");
    assert_near(rig.data->time, rig_number(&rig, "failure.t_s") - 0.005, 1e-9);
    rig_close(&rig);

    for (int observed = 0; observed < 2; observed++) {
        rig.policy = TRAINING_POLICY;
        rig_open(&rig, rig_scene("hidden_autoreset"));
        for (int step = 0; step < 400; step++) {
            observed ? rig_step_and_observe(&rig) : rig_step(&rig, 1);
        }
        assert_seen(&rig, SIMHEALTH_DIVERGED);
        assert_near(rig_number(&rig, "seen.DIVERGED.checks"), 13, 0);
        assert_near(rig_number(&rig, "episode"), 0, 0);
        assert_near(rig_number(&rig, "frames"), 400, 0);
        assert_near(rig_number(&rig, "t_s"), 1.995, 1e-9);
        rig_close(&rig);
    }
}

Test(scenes, arena_overflow_is_named_as_the_cause) {
    struct rig rig = {0};
    run_scene(&rig, "arena_overflow");
    cr_assert(rig.verdict.seen_flags & SIMHEALTH_OVERFLOW, "%s", rig_text(&rig, "problem"));
    cr_assert_eq(rig.verdict.status, SIMHEALTH_INVALID);
    assert_mentions(rig_text(&rig, "seen.OVERFLOW.detail"), "constraints");
    assert_mentions(rig_text(&rig, "problem"), "constraints");
    rig_close(&rig);
}

Test(scenes, those_with_only_findings_raise_no_fault) {
    const struct {
        const char *name;
        uint32_t allowed;
    } cases[] = {
        {"gap_phantom", 0},
        {"mask_fallthrough", 0},
        {"peg_side_load", 0},
        {"pair_beats_exclude", SIMHEALTH_PEN_WARN},
        {"concave_hull", SIMHEALTH_PEN_WARN},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct rig rig = {0};
        run_scene(&rig, cases[i].name);
        cr_assert_eq(rig.verdict.seen_flags & ~cases[i].allowed, 0, "%s saw %#x", cases[i].name,
                     rig.verdict.seen_flags);
        rig_close(&rig);
    }
}

Test(faults, a_bad_number_is_named_with_or_without_the_engines_reset) {
    for (int autoreset = 0; autoreset < 2; autoreset++) {
        for (int first_step = 0; first_step < 2; first_step++) {
            struct rig rig = {0};
            rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 5.0));
            rig.model->opt.disableflags |= autoreset ? 0 : mjDSBL_AUTORESET;
            rig_step(&rig, first_step ? 0 : 10);
            rig.data->qvel[7] = NAN;
            rig_step(&rig, 10);
            assert_text(&rig, "failure.flag", "DIVERGED");
            assert_near(rig_number(&rig, "frames"), first_step ? 1 : 11, 0);
            assert_mentions(rig_text(&rig, "failure.detail"), "qvel[7] of body2");
            cr_assert_eq(strstr(rig_text(&rig, "failure.detail"), "reset") != NULL, autoreset);
            cr_assert(first_step || isfinite(rig.data->qvel[7]));
            rig_close(&rig);
        }
    }
}

static void fail_late(const mjModel *model, mjData *data) {
    (void)model;
    if (data->time > 0.0105) {
        mj_stackAllocNum(data, 1000);
        mju_error("the controller\ngave up");
    }
}

Test(faults, a_fatal_error_stops_the_world_until_a_reset) {
    struct rig rig = {.policy = RECORD_POLICY};
    rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 5.0));
    mjcb_control = fail_late;
    rig_step(&rig, 50);
    assert_text(&rig, "failure.detail", "fatal engine error: the controller gave up");
    assert_near(rig_number(&rig, "frames"), 10, 0);
    assert_near(rig.data->time, 0.01, 1e-12);
    cr_assert(collect_is_stopped(rig.collector, 0));
    cr_assert_eq(rig.data->pstack, 0);
    mjcb_control = NULL;
    rig_reset(&rig);
    rig_step(&rig, 50);
    assert_seen(&rig, 0);
    assert_near(rig_number(&rig, "frames"), 50, 0);
    rig_close(&rig);
}

static void interrupt(const mjModel *model, mjData *data) {
    (void)model;
    (void)data;
    engine_interrupt();
}

Test(faults, an_interruption_is_not_one) {
    struct rig rig = {0};
    struct error error;
    rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 5.0));
    mjcb_control = interrupt;
    cr_assert_not(collect_step(rig.collector, 0, 5, &rig.verdict, &error));
    cr_assert_str_eq(error_code_name(error.code), "interrupted");
    mjcb_control = NULL;
    rig_step(&rig, 5);
    assert_seen(&rig, 0);
    assert_near(rig_number(&rig, "frames"), 5, 0);
    rig_close(&rig);
}

/* Whatever runs out first, contacts, constraints or the stack, boxes do not fall unremarked. */
Test(faults, every_arena_that_is_too_small_overflows) {
    int overflows = 0;
    for (int kilobytes = 20; kilobytes <= 140; kilobytes += 15) {
        struct rig rig = {0};
        mjModel *model = rig_scene("arena_overflow");
        model->narena = kilobytes * 1024;
        rig_open(&rig, model);
        rig_run(&rig, 0.3);
        bool overflowed = rig.verdict.seen_flags & SIMHEALTH_OVERFLOW;
        bool fell = rig.verdict.status == SIMHEALTH_INVALID;
        for (int box = 0; box < 24; box++) {
            fell |= rig.data->qpos[7 * box + 2] < 0.03;
        }
        cr_assert_eq(fell, overflowed, "at %d kB: %s", kilobytes, rig_text(&rig, "problem"));
        overflows += overflowed;
        rig_close(&rig);
    }
    cr_assert_geq(overflows, 5);
}

Test(faults, a_teleport_or_a_reset_is_not_a_crossing) {
    for (int observed = 0; observed < 2; observed++) {
        struct rig rig = {0};
        rig_open(&rig, rig_scene("tunnel_no_contact"));
        for (int step = 0; step < 40; step++) {
            if (step % 10 == 9) {
                mj_resetData(rig.model, rig.data);
            }
            rig.data->qpos[0] = step % 2 ? 0.02 : -0.02;
            rig.data->qvel[0] = 0.1;
            observed ? rig_step_and_observe(&rig) : rig_step(&rig, 1);
            assert_seen(&rig, 0);
        }
        cr_assert_eq(rig.verdict.episode, 4);
        rig_close(&rig);
    }
}

Test(faults, a_crossing_in_the_very_first_step_is_caught) {
    const int integrators[] = {mjINT_EULER, mjINT_RK4};
    for (size_t i = 0; i < COUNT_OF(integrators); i++) {
        struct rig rig = {0};
        rig_open(&rig, rig_scene("tunnel_no_contact"));
        rig.model->opt.integrator = integrators[i];
        rig.data->qpos[0] = -0.02;
        rig.data->qvel[0] = 50;
        rig_step(&rig, 5);
        assert_seen(&rig, SIMHEALTH_TUNNEL);
        assert_near(rig.data->qpos[0], -0.02, 0);
        rig_close(&rig);
    }
}

static int refuse_all(const mjModel *model, mjData *data, int a, int b) {
    return model && data && a != b;
}

Test(faults, what_may_not_collide_does_not_tunnel) {
    for (int how = 0; how < 3; how++) {
        struct rig rig = {0};
        rig_open(&rig, rig_scene("tunnel_no_contact"));
        rig.model->opt.disableflags |= how == 0 ? mjDSBL_CONTACT : 0;
        rig.model->geom_contype[1] = rig.model->geom_conaffinity[1] = how == 1 ? 2 : 1;
        mjcb_contactfilter = how == 2 ? refuse_all : NULL;
        rig_run(&rig, 0.1);
        cr_assert_gt(rig.data->qpos[0], 1);
        assert_seen(&rig, 0);
        rig_close(&rig);
    }
}

Test(faults, exclusions_and_explicit_pairs_reach_the_sweep) {
    const char *exclude = "<exclude body1='wall' body2='shot'/>";
    const char *pair = "<pair geom1='pane' geom2='pellet'/>";
    for (int paired = 0; paired < 2; paired++) {
        struct rig rig = {0};
        rig_open(&rig,
                 rig_compile("<mujoco><option gravity='0 0 0' integrator='RK4'/><worldbody>"
                             "<body name='wall'><geom name='pane' type='box' size='.001 .3 .3'/>"
                             "</body><body name='shot' pos='-.21 0 0'><freejoint/>"
                             "<geom name='pellet' size='.005'/></body></worldbody>"
                             "<contact>%s%s</contact></mujoco>",
                             exclude, paired ? pair : ""));
        rig.data->qvel[0] = 20;
        rig_run(&rig, 0.1);
        assert_seen(&rig, paired ? SIMHEALTH_TUNNEL : 0);
        rig_close(&rig);
    }
}
