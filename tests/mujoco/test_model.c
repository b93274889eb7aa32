#include "rig.h"

#include <stdio.h>
#include <unistd.h>

Test(model, a_bad_model_gets_the_engines_words_and_leaves_no_log) {
    char folder[] = "/tmp/simhealth-model-XXXXXX";
    cr_assert(mkdtemp(folder) && chdir(folder) == 0);
    struct error error;
    cr_assert_null(mujoco_load("missing.xml", &error));
    assert_mentions(error.message, "missing.xml");
    cr_assert_null(mujoco_load(".", &error));
    cr_assert_str_eq(error_code_name(error.code), "bad_model");

    FILE *file = fopen("bad.xml", "w");
    fputs("<mujoco>\n<worldbody><geom type='cube'/></worldbody></mujoco>", file);
    fclose(file);
    cr_assert_null(mujoco_load("bad.xml", &error));
    assert_mentions(error.message, "bad.xml: ");
    assert_mentions(error.message, "cube");
    assert_mentions(error.message, "line 2");
    cr_assert_null(strchr(error.message, '\n'));

    struct rig rig = {0};
    rig_open(&rig, rig_scene("hidden_autoreset"));
    rig_run(&rig, 1);
    assert_seen(&rig, SIMHEALTH_DIVERGED);
    mj_saveModel(rig.model, "saved.bin", NULL, 0);
    rig_close(&rig);
    mjModel *saved = mujoco_load("saved.bin", &error);
    cr_assert(saved && saved->ngeom == 2);
    mj_deleteModel(saved);
    cr_assert_eq(truncate("saved.bin", 900), 0);
    cr_assert_null(mujoco_load("saved.bin", &error));

    cr_assert(unlink("bad.xml") == 0 && unlink("saved.bin") == 0);
    cr_assert_eq(rmdir(folder), 0, "something else was written");
}

Test(model, keyframes_are_found_by_name_or_number) {
    mjModel *model =
        rig_compile("<mujoco><worldbody><body><joint/><geom size='1'/></body></worldbody>"
                    "<keyframe><key name='home' qpos='1' time='5'/><key qpos='2'/>"
                    "</keyframe></mujoco>");
    const struct {
        const char *name;
        double qpos;
    } cases[] = {{NULL, 1}, {"home", 1}, {"1", 2}, {"none", 0}};
    struct error error;
    struct loaded_model loaded = mujoco_loaded(model);
    int keyframe;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cr_assert(loaded_model_find_keyframe(&loaded, cases[i].name, &keyframe, &error));
        mjData *data = mujoco_make_data(model, keyframe, &error);
        cr_assert(data->qpos[0] == cases[i].qpos && data->time == 0);
        mj_deleteData(data);
    }
    const char *unknown[] = {"away", "2", "-1", ""};
    for (size_t i = 0; i < COUNT_OF(unknown); i++) {
        cr_assert_not(loaded_model_find_keyframe(&loaded, unknown[i], &keyframe, &error));
        assert_mentions(error.message, "choose from home, 1, none");
    }
    mj_deleteModel(model);
}

Test(model, an_empty_one_runs) {
    struct rig rig = {0};
    rig_open(&rig, rig_compile("<mujoco/>"));
    rig_step(&rig, 3);
    cr_assert_eq(rig.verdict.status, SIMHEALTH_OK);
    rig_close(&rig);
}

Test(model, plugins_that_came_with_the_engine_are_loaded) {
    struct rig rig = {.every_field = true};
    rig_open(&rig, rig_compile("<mujoco><extension><plugin plugin='mujoco.sdf.torus'>"
                               "<instance name='ring'/></plugin></extension>"
                               "<asset><mesh name='ring'><plugin instance='ring'/></mesh></asset>"
                               "<worldbody><geom name='ring' type='sdf' mesh='ring'>"
                               "<plugin instance='ring'/></geom>"
                               "<body pos='0 0 .5'><freejoint/><geom size='.01'/></body>"
                               "</worldbody></mujoco>"));
    rig.data->qvel[2] = -30;
    rig_run(&rig, 0.04);
    cr_assert_lt(rig.data->qpos[2], -0.5);
    assert_seen(&rig, 0); /* it went through the hole */
    rig_close(&rig);
}
