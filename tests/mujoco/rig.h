/* One MuJoCo world under a collector, for tests. Any error fails the test. */
#pragma once

#include "base/json.h"
#include "engines/mujoco/model.h"
#include "health/parts.h"

#include <criterion/criterion.h>
#include <math.h>

/* The contact settings of the reference cases, with a floor. Takes the bodies, then the rest. */
#define REFERENCE_SCENE(bodies, rest)                                                              \
    "<mujoco><option timestep='0.00125' integrator='implicitfast'/>"                               \
    "<default><geom solref='0.0175 1' solimp='0.95 0.9977 0.0003'/></default>"                     \
    "<worldbody><geom name='floor' type='plane' size='5 5 .1'/>" bodies "</worldbody>" rest        \
    "</mujoco>"

/* Takes the cube's mass, then the load's. */
#define STACK_SCENE                                                                                \
    REFERENCE_SCENE("<body pos='0 0 .025'><freejoint/>"                                            \
                    "<geom name='cube' type='box' size='.025 .025 .025' mass='%g'/></body>"        \
                    "<body pos='0 0 .2'><freejoint/>"                                              \
                    "<geom name='load' type='box' size='.15 .15 .15' mass='%g'/></body>",          \
                    "")

/* It slides only along the floor, so nothing pushes it out. Takes its z and half thickness. */
#define SLIDING_PLATE                                                                              \
    REFERENCE_SCENE("<body pos='0 0 %.9f'><joint type='slide' axis='1 0 0'/>"                      \
                    "<geom name='plate' type='box' size='.05 .05 %g'/></body>",                    \
                    "")

#define RECORD_POLICY "{\"on_fail\":\"record\"}"
#define TRAINING_POLICY "{\"profile\":\"training\"}"

struct rig {
    /* Set these, or leave them 0, before opening. */
    const char *policy;
    const char *record_path;
    bool every_field;

    mjModel *model;
    mjData *data;
    struct collector *collector;
    simhealth_verdict verdict;
    cJSON *world;
};

mjModel *rig_compile(const char *format, ...) PRINTF_LIKE(1);
/* From tests/scenes. */
mjModel *rig_scene(const char *name);

/* Takes the model, and starts it from its first keyframe if it has one. */
void rig_open(struct rig *rig, mjModel *model);
void rig_close(struct rig *rig);
void rig_step(struct rig *rig, uint64_t steps);
void rig_run(struct rig *rig, double seconds);
/* mj_step, and then collect_observe. */
void rig_step_and_observe(struct rig *rig);
void rig_reset(struct rig *rig);

/* From the World as it is now, by a path such as "failure.rule". Valid until the next of these. */
const cJSON *rig_get(struct rig *rig, const char *path);
double rig_number(struct rig *rig, const char *path);
/* "" where there is no such text. */
const char *rig_text(struct rig *rig, const char *path);
/* The part as the run's judge knows it. */
const struct part *rig_part(const struct rig *rig, const char *name);

#define assert_near(actual, expected, tolerance)                                                   \
    do {                                                                                           \
        double value = (actual);                                                                   \
        cr_assert(fabs(value - (expected)) <= (tolerance), "%s is %.12g, not %.12g", #actual,      \
                  value, (double)(expected));                                                      \
    } while (0)

#define assert_seen(rig, flags)                                                                    \
    cr_assert_eq((rig)->verdict.seen_flags, (uint32_t)(flags), "it saw %#x: %s",                   \
                 (rig)->verdict.seen_flags, rig_text(rig, "problem"))

#define assert_text(rig, path, expected)                                                           \
    do {                                                                                           \
        const char *text = rig_text(rig, path);                                                    \
        cr_assert(strcmp(text, expected) == 0, "%s is \"%s\", not \"%s\"", path, text, expected);  \
    } while (0)

#define assert_mentions(actual, expected)                                                          \
    do {                                                                                           \
        const char *text = (actual);                                                               \
        cr_assert(strstr(text, expected), "\"%s\" lacks \"%s\"", text, expected);                  \
    } while (0)
