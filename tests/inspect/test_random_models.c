#include "inspect/distance.h"
#include "inspect/explain/reasons.h"
#include "random_model.h"
#include "scenes.h"

#include <stdio.h>
#include <stdlib.h>

#define USUAL_MODELS 2500

struct tally {
    int outcomes[OUTCOME_FATAL + 1];
    int blocks[CHECK_COUNT];
    int bypassed;
    int caveats[CAVEAT_SPECULATIVE + 1];
    int wrong;
};

/* Read here from mjData, so that the code under test does not mark its own work. */
static enum outcome engine_outcome(const struct scene *scene, int a, int b) {
    enum outcome outcome = OUTCOME_NONE;
    for (int i = 0; i < data_of(scene)->ncon; i++) {
        const mjContact *contact = &data_of(scene)->contact[i];
        if (mjMIN(contact->geom[0], contact->geom[1]) == mjMIN(a, b) &&
            mjMAX(contact->geom[0], contact->geom[1]) == mjMAX(a, b)) {
            outcome = mjMAX(outcome, contact->efc_address >= 0 ? OUTCOME_ACTIVE : OUTCOME_RECORD);
        }
    }
    return scene->fatal.code ? OUTCOME_FATAL : outcome;
}

static void expect_words(const struct scene *scene, const struct prediction *prediction) {
    struct buf text = {0};
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        reasons_put_check(&text, scene, prediction, check);
        cr_assert_gt(text.size, 0);
        buf_clear(&text);
    }
    reasons_put_changes(&text, scene, prediction);
    cr_assert(strncmp(buf_text(&text), "To ", 3) == 0 || strncmp(buf_text(&text), "For ", 4) == 0,
              "%s", buf_text(&text));
    buf_free(&text);
}

static void try_model(uint64_t seed, struct tally *tally) {
    struct buf xml = {0};
    struct scene scene = scene_from(random_model(seed, &xml), 0);
    struct prediction p = predict_named(&scene, "a", "b");
    enum outcome outcome = engine_outcome(&scene, p.a, p.b);
    if (!p.certain || p.expected != outcome || p.actual != outcome) {
        tally->wrong++;
        fprintf(stderr, "seed %lu: shapes %d and %d at %g m: expected %s, got %s\n%s\n", seed,
                model_of(&scene)->geom_type[p.a], model_of(&scene)->geom_type[p.b], p.distance_m,
                outcome_names[p.expected], outcome_names[outcome], buf_text(&xml));
    }
    tally->outcomes[outcome]++;
    tally->caveats[p.caveat]++;
    for (enum check check = 0; check < CHECK_COUNT; check++) {
        tally->blocks[check] += p.blocked_by == check;
        tally->bypassed += p.checks[check] == RESULT_BYPASSED;
    }
    if (seed % 8 == 0) {
        expect_words(&scene, &p);
    }
    scene_delete(&scene);
    buf_free(&xml);
}

Test(random_models, the_prediction_is_what_mj_forward_does) {
    const char *asked = getenv("SIMHEALTH_RANDOM_MODELS");
    int count = asked ? (int)strtol(asked, NULL, 10) : USUAL_MODELS;
    struct tally tally = {0};
    for (int seed = 0; seed < count; seed++) {
        try_model((uint64_t)seed, &tally);
    }
    fprintf(stderr,
            "MuJoCo %s, %d models: %d without contact, %d with a record only, %d active, %d fatal; "
            "%d decided by the collider's own measure, %d by early pruning; %d wrong\n",
            mj_versionString(), count, tally.outcomes[OUTCOME_NONE], tally.outcomes[OUTCOME_RECORD],
            tally.outcomes[OUTCOME_ACTIVE], tally.outcomes[OUTCOME_FATAL],
            tally.caveats[CAVEAT_COLLIDER], tally.caveats[CAVEAT_PRUNED], tally.wrong);
    cr_assert_eq(tally.wrong, 0);

    /* The models must try each rule, and checks and bands alone must decide nearly all. */
    for (enum outcome outcome = OUTCOME_NONE; outcome <= OUTCOME_ACTIVE; outcome++) {
        cr_expect_gt(tally.outcomes[outcome], count / 20, "%s", outcome_names[outcome]);
    }
    const enum check blocking[] = {CHECK_DISABLED,     CHECK_ZERO_MASKS, CHECK_SAME_WELD,
                                   CHECK_SLEEP,        CHECK_BODY_MASKS, CHECK_EXCLUDE,
                                   CHECK_PARENT_CHILD, CHECK_GEOM_MASKS, CHECK_COLLIDER};
    for (size_t i = 0; i < COUNT_OF(blocking); i++) {
        if (blocking[i] == CHECK_SLEEP && !mujoco_engine()->enable_sleep) {
            continue;
        }
        cr_expect_gt(tally.blocks[blocking[i]], 0, "%s", check_names[blocking[i]]);
    }
    cr_expect_gt(tally.bypassed, count / 20);
    cr_expect_lt(tally.caveats[CAVEAT_COLLIDER] + tally.caveats[CAVEAT_PRUNED], count / 20);
}
