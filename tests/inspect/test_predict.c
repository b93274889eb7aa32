#include "inspect/explain/reasons.h"
#include "scenes.h"

#include <math.h>

#define FLOOR "<geom name='a' type='plane' size='1 1 .1'/>"
#define BALL(attributes) "<freejoint/><geom name='b' size='.03' " attributes "/>"

static void expect_note(const struct scene *scene, const struct prediction *p, const char *words) {
    struct buf note = {0};
    reasons_put_note(&note, scene, p);
    cr_expect(strstr(buf_text(&note), words), "%s", buf_text(&note));
    buf_free(&note);
}

Test(predict, a_pair_beats_an_exclude) {
    struct error error;
    mjModel *model = mujoco_load(SOURCE_DIR "/tests/scenes/pair_beats_exclude.xml", &error);
    struct scene scene = scene_from(model, 250);
    struct prediction paired = predict_named(&scene, "paired", "shelf");
    cr_expect_eq(paired.checks[CHECK_EXCLUDE], RESULT_BYPASSED);
    cr_expect_eq(paired.blocked_by, CHECK_COUNT);
    cr_expect(paired.expected == OUTCOME_ACTIVE && paired.actual == OUTCOME_ACTIVE);
    double weight_n = 9.81 * model->body_mass[model->geom_bodyid[paired.a]];
    cr_expect_float_eq(paired.force_n, weight_n, 0.01 * weight_n);
    struct prediction unpaired = predict_named(&scene, "unpaired", "shelf");
    cr_expect_eq(unpaired.blocked_by, CHECK_EXCLUDE);
    cr_expect_eq(unpaired.contacts, 0);
    scene_delete(&scene);
}

Test(predict, the_first_of_several_checks_that_block_is_named) {
    struct scene scene = scene_from(
        model_from("<mujoco><worldbody><body name='A'><joint/><geom name='a' size='.1'/>"
                   "<body name='B'><joint/><geom name='b' size='.1' contype='2' conaffinity='2'/>"
                   "</body></body></worldbody><contact><exclude body1='A' body2='B'/></contact>"
                   "</mujoco>"),
        0);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect_eq(p.band, BAND_ACTIVE);
    cr_expect_eq(p.blocked_by, CHECK_PARENT_CHILD);
    cr_expect_eq(p.checks[CHECK_EXCLUDE], RESULT_BLOCKS);
    cr_expect_eq(p.checks[CHECK_GEOM_MASKS], RESULT_BLOCKS);
    scene_delete(&scene);
}

Test(predict, a_body_that_fell_asleep_loses_its_contact) {
    if (!mujoco_engine()->enable_sleep) {
        cr_skip_test("nothing sleeps in this release");
    }
    struct scene scene =
        scene_from(model_from("<mujoco><option><flag sleep='enable'/></option><worldbody>" FLOOR
                              "<body pos='0 0 .03'>" BALL("") "</body></worldbody></mujoco>"),
                   500);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect(p.band == BAND_ACTIVE && p.blocked_by == CHECK_SLEEP && p.contacts == 0);
    scene_delete(&scene);
}

Test(predict, the_distance_to_a_heightfield_is_the_true_one) {
    struct scene scene = scene_from(
        model_from(
            "<mujoco><asset><hfield name='h' nrow='9' ncol='9' size='1 1 .1 .1'/></asset>"
            "<worldbody><geom name='a' type='hfield' hfield='h'/><body pos='.1 .05 .032'>" BALL(
                "margin='.005'") "</body></worldbody></mujoco>"),
        0);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect_float_eq(p.distance_m, 0.002, 1e-5);
    cr_expect(p.actual == OUTCOME_ACTIVE && prediction_holds(&p));
    scene_delete(&scene);
}

Test(predict, two_planes_have_no_collider_and_no_distance) {
    struct scene scene = scene_from(
        model_from("<mujoco><worldbody>" FLOOR
                   "<geom name='b' type='plane' size='1 1 .1' euler='90 0 0'/></worldbody>"
                   "<contact><pair geom1='a' geom2='b'/></contact></mujoco>"),
        0);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect(isnan(p.distance_m) && p.band == BAND_OUTSIDE && p.blocked_by == CHECK_COLLIDER);
    scene_delete(&scene);
}

Test(predict, a_pair_of_static_geoms_has_no_force_or_is_fatal) {
    struct scene scene = scene_from(
        model_from("<mujoco><option><flag island='enable'/></option><worldbody>" FLOOR
                   "<body><geom name='b' size='.1'/></body>"
                   "<body pos='0 0 3'><freejoint/><geom name='c' size='.1'/></body></worldbody>"
                   "<contact><pair geom1='a' geom2='b'/></contact></mujoco>"),
        0);
    struct prediction p = predict_named(&scene, "a", "b");
    bool is_fatal = mujoco_engine()->release < RELEASE_DROPS_RIGID_PAIRS;
    cr_expect_eq(p.actual, is_fatal ? OUTCOME_FATAL : OUTCOME_RECORD);
    cr_expect(p.certain && prediction_holds(&p));
    expect_note(&scene, &p, is_fatal ? "between two static bodies" : "No joint moves one");
    scene_delete(&scene);
}

Test(predict, a_full_arena_is_named) {
    struct error error;
    struct scene scene =
        scene_from(mujoco_load(SOURCE_DIR "/tests/scenes/arena_overflow.xml", &error), 0);
    for (int step = 0; step < 1000 && !scene.constraints_full && !scene.contacts_full; step++) {
        mj_step(model_of(&scene), data_of(&scene));
        cr_assert(scene_evaluate(&scene, &error), "%s", error.message);
    }
    int hit = 0;
    for (int geom = 1; geom < model_of(&scene)->ngeom; geom++) {
        struct prediction p = predict(&scene, 0, geom);
        cr_expect(prediction_holds(&p));
        hit += p.caveat == CAVEAT_NO_ROOM || p.blocked_by == CHECK_ARENA;
    }
    cr_expect_gt(hit, 0);
    scene_delete(&scene);
}

Test(predict, an_engine_that_lacks_an_array_is_refused_by_name) {
    struct scene whole =
        scene_from(model_from("<mujoco><worldbody>" FLOOR "</worldbody></mujoco>"), 0);
    struct engine_instance instance = mujoco_instance_to_inspect(model_of(&whole), data_of(&whole));
    instance.model_arrays.geom_gap = (struct array){0};
    struct scene scene;
    struct error error;
    cr_expect(model_arrays_check(&instance.model_arrays, &error));
    cr_expect_not(scene_init(&scene, &instance, &error));
    cr_expect_str_eq(error.message, "geom_gap is missing");
    scene_free(&scene);
    scene_delete(&whole);
}

static int refuse_all(const mjModel *model, mjData *data, int a, int b) {
    (void)model, (void)data, (void)a, (void)b;
    return 1;
}

Test(predict, a_disagreement_is_said) {
    mjModel *model =
        model_from("<mujoco><worldbody><body><freejoint/><geom name='a' size='.09'/></body>"
                   "<body pos='.1 0 0'>" BALL("") "</body></worldbody></mujoco>");
    mjcb_contactfilter = refuse_all;
    struct scene scene = scene_from(model, 0);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect(p.expected == OUTCOME_ACTIVE && p.actual == OUTCOME_NONE);
    expect_note(&scene, &p, "disagree");
    scene_delete(&scene);
}

Test(predict, stale_bounds_are_named) {
    mjModel *model =
        model_from("<mujoco><worldbody><body><freejoint/><geom name='a' size='.03'/></body>"
                   "<body pos='.1 0 0'>" BALL("") "</body></worldbody></mujoco>");
    /* Growing a geom leaves its bounds as they were compiled. */
    model->geom_size[0] = 0.09;
    struct scene scene = scene_from(model, 0);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect(p.expected == OUTCOME_NONE && p.actual == OUTCOME_NONE);
    cr_expect_eq(p.checks[CHECK_BOUNDS], RESULT_APART);
    expect_note(&scene, &p, "stale: a sticks 60 mm out of its bounding sphere");
    scene_delete(&scene);
}

#if mjVERSION_HEADER >= 4000000
Test(predict, a_speculative_contact_is_no_disagreement) {
    struct scene scene = scene_from(
        model_from("<mujoco><option><flag speculative='enable'/></option><worldbody>" FLOOR
                   "<body pos='0 0 .08'>" BALL(
                       "") "</body></worldbody>"
                           "<keyframe><key qvel='0 0 -50 0 0 0'/></keyframe></mujoco>"),
        0);
    struct prediction p = predict_named(&scene, "a", "b");
    cr_expect(p.band == BAND_OUTSIDE && p.actual == OUTCOME_ACTIVE && prediction_holds(&p));
    expect_note(&scene, &p, "speculative");
    scene_delete(&scene);
}
#endif
