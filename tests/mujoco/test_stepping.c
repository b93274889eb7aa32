/* Freezing, resets, and steps that the caller takes itself. */
#include "rig.h"

#include "collect/stepping/state_copy.h"
#include "simulation/simulation.h"

static void assert_same_state(const mjModel *model, const mjData *a, const mjData *b) {
    size_t size = (size_t)mj_stateSize(model, mjSTATE_INTEGRATION);
    mjtNum *states = calloc(2 * size, sizeof *states);
    mj_getState(model, a, states, mjSTATE_INTEGRATION);
    mj_getState(model, b, states + size, mjSTATE_INTEGRATION);
    cr_assert_arr_eq(states, states + size, size * sizeof *states);
    free(states);
}

static mjData *step_alone(const mjModel *model, uint64_t steps) {
    mjData *data = mj_makeData(model);
    for (uint64_t step = 0; step < steps; step++) {
        mj_step(model, data);
    }
    return data;
}

Test(stepping, watching_changes_no_bit) {
    struct rig rig = {.policy = RECORD_POLICY};
    rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 500.0));
    rig_step(&rig, 300);
    cr_assert_eq(rig.verdict.status, SIMHEALTH_INVALID);
    mjData *alone = step_alone(rig.model, 300);
    assert_same_state(rig.model, rig.data, alone);
    mj_deleteData(alone);
    rig_close(&rig);
}

Test(stepping, a_failed_world_stays_on_the_state_before_the_failing_check) {
    for (int observed = 0; observed < 2; observed++) {
        struct rig rig = {0};
        rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 500.0));
        for (int step = 0; step < 200; step++) {
            observed ? rig_step_and_observe(&rig) : rig_step(&rig, 1);
        }
        cr_assert_eq(rig.verdict.action, SIMHEALTH_FREEZE);
        cr_assert_lt(rig.verdict.frames, 150);
        cr_assert(cJSON_IsTrue(rig_get(&rig, "frozen")));
        mjData *alone = step_alone(rig.model, rig.verdict.frames - 2);
        assert_same_state(rig.model, rig.data, alone);
        assert_near(rig.data->geom_xpos[8], rig.data->qpos[9], 0);
        mj_deleteData(alone);
        rig_close(&rig);
    }
}

Test(stepping, a_failure_at_the_first_check_freezes_at_the_start) {
    struct rig rig = {.policy = "{\"profile\":\"precision\",\"hard_checks\":1}"};
    rig_open(&rig, rig_scene("spawn_overlap"));
    rig_step(&rig, 10);
    cr_assert_eq(rig.verdict.action, SIMHEALTH_RAISE);
    cr_assert_eq(rig.verdict.frames, 1);
    mjData *start = step_alone(rig.model, 0);
    assert_same_state(rig.model, rig.data, start);
    mj_deleteData(start);

    rig_step(&rig, 10);
    cr_assert_eq(rig.verdict.episode, 0);
    mj_resetData(rig.model, rig.data);
    rig.data->qpos[2] = 1;
    rig_step(&rig, 10);
    cr_assert_eq(rig.verdict.episode, 1);
    assert_seen(&rig, 0);
    rig_close(&rig);
}

Test(stepping, the_users_own_reset_starts_an_episode) {
    const char *policies[] = {NULL, TRAINING_POLICY};
    for (size_t i = 0; i < 2 * COUNT_OF(policies); i++) {
        bool observed = i % 2;
        struct rig rig = {.policy = policies[i / 2]};
        rig_open(&rig, rig_scene("hidden_autoreset"));
        for (int step = 0; step < 105; step++) {
            if (step == 100) {
                assert_seen(&rig, SIMHEALTH_DIVERGED);
                mj_resetData(rig.model, rig.data);
            }
            observed ? rig_step_and_observe(&rig) : rig_step(&rig, 1);
        }
        assert_seen(&rig, 0);
        cr_assert_eq(rig.verdict.episode, 1);
        cr_assert_eq(rig.verdict.frames, 5);
        assert_near(rig_number(&rig, "t_s"), 0.02, 1e-12);
        rig_close(&rig);
    }
}

Test(stepping, steps_that_were_not_seen_are_a_gap_and_no_step_is_no_frame) {
    struct rig rig = {0};
    struct error error;
    rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 5.0));
    rig_step(&rig, 3);
    cr_assert(collect_observe(rig.collector, 0, &rig.verdict, &error));
    rig_step_and_observe(&rig);
    cr_assert_eq(rig.verdict.frames, 4);
    assert_seen(&rig, 0);
    mj_step(rig.model, rig.data);
    rig_step_and_observe(&rig);
    assert_seen(&rig, SIMHEALTH_DATA_GAP);
    assert_near(rig_number(&rig, "t_s"), 5 * 0.00125, 1e-12);
    rig_close(&rig);
}

Test(stepping, worlds_may_have_their_own_sizes_but_not_their_own_parts) {
    struct error error;
    mjModel *models[3] = {[2] = rig_compile(STACK_SCENE, 1.0, 1.0)};
    mjData *data[3];
    for (size_t i = 0; i < 2; i++) {
        double half_m = i ? 0.0025 : 0.05;
        models[i] = rig_compile(SLIDING_PLATE, half_m - 0.003, half_m);
    }
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.worlds = 3;
    struct collect_setup setup = {.engine = *mujoco_engine(),
                                  .model = mujoco_model_arrays(models[0])};
    struct collector *collector = collect_open(&setup, &options, &error);
    for (uint32_t i = 0; i < 3; i++) {
        data[i] = mj_makeData(models[i]);
        struct collect_instance instance = mujoco_instance(models[i], data[i]);
        cr_assert_eq(collect_bind(collector, i, &instance, &error), i < 2);
    }
    assert_mentions(error.message, "3 geoms");
    simhealth_verdict verdicts[3];
    for (uint32_t step = 0; step < 200; step++) {
        cr_assert(collect_step(collector, step % 2, 1, &verdicts[step % 2], &error));
    }
    cr_assert_eq(verdicts[0].status, SIMHEALTH_DEGRADED);
    cr_assert_eq(verdicts[1].status, SIMHEALTH_INVALID);
    cr_assert_not(collect_step(collector, 2, 1, &verdicts[2], &error));
    cr_assert_not(collect_step(collector, 3, 1, &verdicts[2], &error));
    cr_assert_str_eq(error_code_name(error.code), "bad_world");
    collect_close(collector, 0, NULL);
    for (size_t i = 0; i < 3; i++) {
        mj_deleteData(data[i]);
        mj_deleteModel(models[i]);
    }
}

static mjData *world_data(const struct simulation *simulation, uint32_t world) {
    return simulation_data(simulation, world);
}

static struct simulation *open_noisy(const struct loaded_model *model, uint32_t worlds,
                                     uint64_t seed, double noise) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.worlds = worlds;
    struct simulation_setup setup = {.keyframe = 0, .noise = noise, .seed = seed};
    struct error error;
    struct simulation *simulation = simulation_open(model, &setup, &options, &error);
    cr_assert(simulation, "%s", error.message);
    return simulation;
}

Test(simulation, noise_depends_only_on_the_seed_and_the_world) {
    mjModel *model = rig_scene("servo_press");
    struct loaded_model loaded = mujoco_loaded(model);
    struct simulation *runs[] = {open_noisy(&loaded, 2, 7, 0.01), open_noisy(&loaded, 400, 7, 0.01),
                                 open_noisy(&loaded, 2, 8, 0.01)};
    struct error error;
    uint32_t running;
    for (size_t i = 0; i < 3 * COUNT_OF(runs); i++) {
        cr_assert(simulation_step(runs[i % 3], &running, &error));
    }
    assert_same_state(model, world_data(runs[0], 1), world_data(runs[1], 1));
    cr_assert_neq(world_data(runs[0], 1)->qpos[0], world_data(runs[0], 0)->qpos[0]);
    cr_assert_neq(world_data(runs[0], 1)->qpos[0], world_data(runs[2], 1)->qpos[0]);
    double squares = 0;
    for (uint32_t world = 0; world < 400; world++) {
        squares += pow(world_data(runs[1], world)->ctrl[0] + 0.08, 2);
    }
    assert_near(sqrt(squares / 400), 0.01, 0.001);
    for (size_t i = 0; i < COUNT_OF(runs); i++) {
        simulation_close(runs[i], 0, NULL);
    }
    mj_deleteModel(model);
}

Test(simulation, one_world_freezes_while_the_others_go_on) {
    mjModel *model = rig_scene("tunnel_no_contact");
    struct loaded_model loaded = mujoco_loaded(model);
    struct simulation *simulation = open_noisy(&loaded, 3, 0, 0);
    world_data(simulation, 0)->qvel[0] = world_data(simulation, 2)->qvel[0] = -1;
    struct error error;
    uint32_t running;
    for (int step = 0; step < 20; step++) {
        cr_assert(simulation_step(simulation, &running, &error));
    }
    cr_assert_eq(running, 2);
    assert_near(world_data(simulation, 1)->time, 0.01, 1e-12);
    assert_near(world_data(simulation, 2)->time, 0.04, 1e-12);
    cr_assert(simulation_reset(simulation, 1, &error));
    cr_assert(simulation_step(simulation, &running, &error));
    cr_assert_eq(running, 3);
    cr_assert_not(simulation_reset(simulation, 3, &error));
    simulation_close(simulation, 0, NULL);
    mj_deleteModel(model);
}

Test(stepping, the_state_is_copied_as_the_engine_would_or_left_to_it) {
    mjModel *model = rig_compile(
        "<mujoco><size nuserdata='3'/><worldbody><body mocap='true'><geom size='1'/></body>"
        "<body name='a'><freejoint/><geom size='1'/><body><joint name='j'/><geom size='1'/></body>"
        "</body></worldbody><equality><weld body1='a'/><weld body1='a' active='false'/></equality>"
        "<actuator><general joint='j' dyntype='filter'/></actuator></mujoco>");
    mjData *data = mj_makeData(model);
    mjtNum expected[128];
    mjtNum copied[128];
    int size = mj_stateSize(model, mjSTATE_INTEGRATION);
    for (int i = 0; i < size; i++) {
        expected[i] = i + 1;
    }
    mj_setState(model, data, expected, mjSTATE_INTEGRATION);
    data->eq_active[1] = 0;
    mj_getState(model, data, expected, mjSTATE_INTEGRATION);
    struct collect_instance instance = mujoco_instance(model, data);
    for (int complete = 1; complete >= 0; complete--) {
        struct state_plan plan;
        state_plan_init(&plan, mujoco_engine(), &instance);
        cr_assert_eq(plan.piece_count > 0, complete);
        memset(copied, 0, sizeof copied);
        state_copy(&plan, mujoco_engine(), &instance, copied);
        cr_assert_arr_eq(copied, expected, (size_t)size * sizeof *copied);
        /* A piece that was zero, then is not, and then is again. */
        for (int step = 0; step < 4; step++) {
            mju_zero(data->xfrc_applied, 6 * (int)model->nbody);
            data->xfrc_applied[6 * model->nbody - 1] = step == 2 ? -0.0 : 0;
            if (step == 0) {
                state_plan_init(&plan, mujoco_engine(), &instance);
                memset(copied, 0, sizeof copied);
            }
            mj_getState(model, data, expected, mjSTATE_INTEGRATION);
            state_copy(&plan, mujoco_engine(), &instance, copied);
            cr_assert_arr_eq(copied, expected, (size_t)size * sizeof *copied);
        }
        instance.state_arrays.userdata = (struct array){0};
    }
    mj_deleteData(data);
    mj_deleteModel(model);
}
