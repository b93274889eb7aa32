#include "engines/described/names.h"
/* What is declared about each geom, and what is measured for each contact. */
#include "rig.h"

#include "client/private_api.h"
#include "support/random.h"

#define WEDGE_MESH                                                                                 \
    "<mesh name='wedge' vertex='0 0 0  .1 0 0  0 .1 0  0 0 .004  .1 0 .004  0 .1 .004'/>"

Test(parts, unnamed_geoms_are_named_after_their_body) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile("<mujoco><worldbody><geom type='plane' size='1 1 1'/>"
                               "<body name='arm'><freejoint/><geom size='.1'/><geom name='arm#2' "
                               "size='.1'/><geom size='.1'/></body>"
                               "<body><freejoint/><geom size='.1'/></body>"
                               "<body><freejoint/><geom name='板' size='.1'/></body>"
                               "<flexcomp name='板' type='grid' dim='1' count='2 1 1'>"
                               "<edge equality='true'/></flexcomp></worldbody></mujoco>"));
    struct part_names names;
    struct error error;
    struct model_arrays arrays = mujoco_model_arrays(rig.model);
    cr_assert(part_names_init(&names, &arrays, &error));
    const char *expected[] = {"world#0", "arm#0", "arm#2", "arm#2~2", "body2#0", "板", "板~2"};
    cr_assert_eq(names.part_count, COUNT_OF(expected));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        cr_assert_str_eq(names.parts[i], expected[i]);
    }
    cr_assert_str_eq(rig_part(&rig, "arm#0")->body, "arm");
    cr_assert_eq(rig_part(&rig, "板~2")->kind, PART_FLEX);
    part_names_free(&names);
    rig_close(&rig);
}

Test(parts, kind_size_softness_and_mass) {
    struct rig rig = {0};
    rig_open(&rig,
             rig_compile(REFERENCE_SCENE(
                 "<body><geom name='welded' size='.1'/></body>"
                 "<body mocap='true'><geom name='mocap' size='.1'/>"
                 "<body><geom name='carried' size='.1'/></body>"
                 "<body><joint/><geom name='hinged' size='.1'/></body></body>"
                 "<body euler='10 20 30'><freejoint/>"
                 "<geom name='top' type='box' size='.4 .3 .01' pos='0 0 .24' mass='2'/>"
                 "<geom name='leg' type='capsule' size='.02 .2' mass='1' solimp='.015 1 .03'/>"
                 "<geom name='halo' size='2' contype='0' conaffinity='0' mass='0'/></body>",
                 "")));
    const char *statics[] = {"floor", "welded", "mocap", "carried"};
    for (size_t i = 0; i < COUNT_OF(statics); i++) {
        cr_assert_eq(rig_part(&rig, statics[i])->kind, PART_STATIC, "%s", statics[i]);
    }
    cr_assert_eq(rig_part(&rig, "hinged")->kind, PART_RIGID);
    assert_near(rig_part(&rig, "floor")->thickness_m, 0, 0);
    assert_near(rig_part(&rig, "top")->thickness_m, 0.02, 1e-12);
    assert_near(rig_part(&rig, "top")->size_m, 0.47, 1e-12);
    assert_near(rig_part(&rig, "top")->mass_kg, 3, 1e-12);
    assert_near(rig_part(&rig, "top")->soft_m, 0, 0);
    assert_near(rig_part(&rig, "leg")->soft_m, 0.03, 0);
    rig_close(&rig);
}

/* The first frame's one clock shows the limit, which is half the thickness along the normal. */
static double thickness_when_sunk_m(const char *geom, double height_m) {
    struct rig rig = {.policy = "{\"limit_m\":1}"};
    rig_open(&rig, rig_compile(REFERENCE_SCENE("<body pos='0 0 %g'><freejoint/><geom %s/></body>",
                                               "<asset>" WEDGE_MESH "</asset>"),
                               height_m, geom));
    rig_step(&rig, 1);
    double thickness_m = 2 * rig_number(&rig, "clocks.0.limit_m");
    rig_close(&rig);
    return thickness_m;
}

Test(parts, thickness_is_the_width_along_the_normal) {
    const double c = cos(M_PI / 6);
    const double s = sin(M_PI / 6);
    const struct {
        const char *geom;
        double width_m;
    } cases[] = {
        {"size='.02'", 0.04},
        {"type='capsule' size='.01 .05' euler='30 0 0'", 0.02 + 0.1 * c},
        {"type='cylinder' size='.01 .05' euler='30 0 0'", 0.02 * s + 0.1 * c},
        {"type='box' size='.01 .02 .03' euler='30 0 0'", 0.04 * s + 0.06 * c},
        {"type='ellipsoid' size='.01 .02 .03' euler='30 0 0'", 2 * hypot(0.02 * s, 0.03 * c)},
        {"type='mesh' mesh='wedge' pos='0 0 -.05' euler='30 0 0'", 0.1 * s + 0.004 * c},
        {"type='mesh' mesh='wedge' pos='0 0 -.002'", 0.004},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_near(thickness_when_sunk_m(cases[i].geom, -0.001), cases[i].width_m, 1e-7);
    }
}

Test(parts, a_plate_on_its_edge_is_not_thin) {
    struct rig rig = {0};
    rig_open(&rig,
             rig_compile(REFERENCE_SCENE("<body pos='0 0 .046'><joint type='slide' axis='1 0 0'/>"
                                         "<geom type='box' size='.001 .05 .05'/></body>",
                                         "")));
    rig_run(&rig, 0.2);
    assert_seen(&rig, SIMHEALTH_PEN_WARN | SIMHEALTH_START_PEN);
    rig_close(&rig);
}

/* Half the ball's 2 cm in one step is 8 m/s. */
static uint32_t flags_at_speeds(int dof, double speed, int other_dof, double other_speed) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile(REFERENCE_SCENE(
                       "<body pos='0 0 1'><freejoint/><geom type='box' size='1 .1 .1'/></body>"
                       "<body pos='.5 0 1.1095'><freejoint/><geom size='.01'/></body>",
                       "")));
    rig.data->qvel[dof] = speed;
    rig.data->qvel[other_dof] += other_speed;
    rig_step(&rig, 1);
    rig_close(&rig);
    return rig.verdict.flags;
}

Test(parts, closing_speed_is_relative_and_along_the_normal) {
    enum {
        BEAM_UP = 2,
        BEAM_PITCH = 4,
        BALL_ALONG = 6,
        BALL_UP = 8
    };
    cr_assert_eq(flags_at_speeds(BALL_UP, -8.01, 0, 0), SIMHEALTH_FAST_CONTACT);
    cr_assert_eq(flags_at_speeds(BALL_UP, -7.99, BALL_ALONG, 30), 0);
    cr_assert_eq(flags_at_speeds(BALL_UP, 20, 0, 0), 0);
    cr_assert_eq(flags_at_speeds(BALL_UP, -20, BEAM_UP, -20), 0);
    cr_assert_eq(flags_at_speeds(BALL_UP, -4.01, BEAM_UP, 4), SIMHEALTH_FAST_CONTACT);
    cr_assert_eq(flags_at_speeds(BEAM_PITCH, -16.02, 0, 0), SIMHEALTH_FAST_CONTACT);
    cr_assert_eq(flags_at_speeds(BEAM_PITCH, -15.98, 0, 0), 0);
}

Test(parts, sizes_changed_between_episodes_are_picked_up) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile(REFERENCE_SCENE("<body><joint type='slide' axis='1 0 0'/>"
                                               "<geom name='plate' type='box' size='.05 .05 .05'"
                                               " pos='0 0 .047'/></body>",
                                               "")));
    rig_run(&rig, 0.2);
    cr_assert_eq(rig.verdict.status, SIMHEALTH_DEGRADED);
    rig.model->geom_size[5] = 0.0025;
    rig.model->geom_pos[5] = -0.0005;
    mj_resetData(rig.model, rig.data);
    rig_run(&rig, 0.2);
    assert_near(rig_part(&rig, "plate")->thickness_m, 0.005, 1e-12);
    assert_near(rig_number(&rig, "episode"), 1, 0);
    assert_text(&rig, "failure.rule", "dwell");
    rig_close(&rig);
}

Test(parts, a_refresh_picks_them_up_in_mid_episode) {
    struct rig rig = {0};
    struct error error;
    rig_open(&rig, rig_compile(STACK_SCENE, 0.05, 5.0));
    rig_step(&rig, 1);
    rig.model->geom_size[3] = 0.01;
    cr_assert(collect_refresh(rig.collector, 0, &error));
    rig_step(&rig, 1);
    assert_near(rig_part(&rig, "cube")->size_m, 0.02, 1e-12);
    assert_near(rig_number(&rig, "frames"), 2, 0);
    rig_close(&rig);
}

Test(parts, the_failing_frame_is_described_in_full) {
    struct rig rig = {0};
    rig_open(&rig, rig_scene("servo_press"));
    rig_run(&rig, 2);
    const struct judge *judge = client_judge(collect_run(rig.collector));
    struct world_names names = judge_names(judge);
    struct buf text = {0};
    json_begin_object(&text, NULL);
    world_put_incident_json(&text, judge_world(judge, 0), &names);
    json_end_object(&text);
    struct error error;
    cJSON *incident = json_parse(buf_text(&text), text.size, &error);
    const cJSON *contact = cJSON_GetArrayItem(json_get(incident, "contacts"), 0);
    cr_assert(cJSON_IsTrue(json_get(contact, "active")), "%s", buf_text(&text));
    cr_assert_eq(cJSON_GetArraySize(json_get(contact, "pos_m")), 3);
    cr_assert_gt(json_get_number(contact, "force_n"), 100);
    assert_near(json_get_number(contact, "thickness_m"), 0.04, 1e-12);
    cJSON_Delete(incident);
    buf_free(&text);
    rig_close(&rig);
}

static mjModel *tumbling_parts(void) {
    static const char *const geoms[] = {
        "type='box' size='.04 .03 .002'",  "type='capsule' size='.003 .05'",
        "type='cylinder' size='.03 .001'", "type='ellipsoid' size='.03 .02 .004'",
        "type='mesh' mesh='wedge'",        "size='.008'",
    };
    struct buf bodies = {0};
    for (size_t i = 0; i < COUNT_OF(geoms); i++) {
        buf_printf(&bodies, "<body pos='0 0 %g'><freejoint/><geom %s/></body>",
                   0.03 + 0.03 * (double)i, geoms[i]);
    }
    mjModel *model =
        rig_compile(REFERENCE_SCENE("%s", "<asset>" WEDGE_MESH "</asset>"), buf_text(&bodies));
    buf_free(&bodies);
    return model;
}

static void assert_same_world(const struct rig *a, const struct rig *b) {
    char *world_a = simhealth_world_json(collect_run(a->collector), 0, NULL);
    char *world_b = simhealth_world_json(collect_run(b->collector), 0, NULL);
    cr_assert(strcmp(world_a, world_b) == 0, "\n%s\n%s", world_a, world_b);
    free(world_a);
    free(world_b);
}

Test(parts, leaving_fields_out_changes_no_world) {
    const char *policies[] = {
        RECORD_POLICY,
        TRAINING_POLICY,
        "{\"on_fail\":\"record\",\"overrides\":[{\"parts\":[\"body6\"],\"limit_m\":0.0002}]}",
    };
    uint64_t random = 9;
    uint32_t seen = 0;
    for (size_t i = 0; i < COUNT_OF(policies); i++) {
        struct rig lean = {.policy = policies[i]};
        struct rig full = {.policy = policies[i], .every_field = true};
        rig_open(&lean, tumbling_parts());
        rig_open(&full, tumbling_parts());
        for (int episode = 0; episode < 6; episode++) {
            mj_resetData(lean.model, lean.data);
            mj_resetData(full.model, full.data);
            for (int dof = 0; dof < lean.model->nv; dof++) {
                double speed = dof % 6 < 2 ? 0.1 : dof % 6 == 2 ? episode : 10;
                lean.data->qvel[dof] = full.data->qvel[dof] = random_between(&random, -speed, 0);
            }
            for (int step = 0; step < 300; step += 5) {
                rig_step(&lean, 5);
                rig_step(&full, 5);
                assert_same_world(&lean, &full);
            }
            seen |= full.verdict.seen_flags;
        }
        rig_close(&lean);
        rig_close(&full);
    }
    uint32_t exercised = SIMHEALTH_PEN_WARN | SIMHEALTH_PEN_FAIL | SIMHEALTH_FAST_CONTACT;
    cr_assert_eq(seen & exercised, exercised);
}
