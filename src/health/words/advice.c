/* What to try, from the evidence that the world kept. */
#include "health/words/words.h"

#include "health/fault_cause.h"

#include <math.h>

/* Soft contacts give way in proportion to the load over the lighter body's mass. */
#define SUSPECT_MASS_RATIO 50

/* Advice for a reported fault whose detail names its cause. */
static const struct {
    enum flag flag;
    const char *phrase;
    const char *code;
    const char *advice;
} named_causes[] = {
    {FLAG_TUNNEL, CAUSE_STALE_BOUNDS, "recompile_model",
     "a geom was enlarged, moved or given masks after the model was compiled, and makes no "
     "contacts outside its old bounds: make the change in the MJCF or MjSpec and compile again, or "
     "compile it at its largest size and only shrink it; from MuJoCo 4.1, calling mj_setConst "
     "after a resize or a move is enough"},
    {FLAG_OVERFLOW, CAUSE_DENSE_HEIGHTFIELD, "coarser_heightfield",
     "coarsen the heightfield's grid (fewer rows and columns) until the geom covers no more than "
     "about 4 by 4 cells, or move to MuJoCo 4.1 or later"},
};

/* Codes of the advice that is about the model, the program or the policy, and no setting. */
static const char *const beyond_settings[] = {
    "start_pose",      "mass_ratio",          "training_profile",
    "recompile_model", "coarser_heightfield", "finite_controls",
};

struct advice {
    struct buf *json;
    bool has_named_fix;
};

static bool is_about_settings(const char *code) {
    for (size_t i = 0; i < COUNT_OF(beyond_settings); i++) {
        if (strcmp(code, beyond_settings[i]) == 0) {
            return false;
        }
    }
    return true;
}

/* Frees `text`, which leaves it ready for the next entry. */
static void put_entry(struct advice *out, const char *code, struct buf *text) {
    if (!out->has_named_fix && is_about_settings(code)) {
        buf_puts(text, "; simhealth fix, or simhealth.fix in Python, searches for MuJoCo settings "
                       "that are shown to work");
        out->has_named_fix = true;
    }
    json_begin_object(out->json, NULL);
    json_put_string(out->json, "code", code);
    words_finish(out->json, "message", text);
    json_end_object(out->json);
}

static void advise_on_depth(struct advice *out, const struct world *world,
                            const struct world_names *names) {
    const struct failure *failure = world->failure;
    const struct overlap *overlap = &failure->overlap;
    struct buf text = {0};
    bool from_the_start = failure->dwell.since_ns == world->start_ns;
    if (from_the_start) {
        words_put(&text, names,
                  "%p and %p already overlap in the first frame: move them apart in the start pose",
                  overlap->pair.a, overlap->pair.b);
        put_entry(out, "start_pose", &text);
    }
    if (failure->mass_ratio >= SUSPECT_MASS_RATIO) {
        words_put(&text, names,
                  "%p is %n times as heavy as %p, which it presses on: bring the mass ratio down",
                  failure->heavy_on_light.a, failure->mass_ratio, failure->heavy_on_light.b);
        put_entry(out, "mass_ratio", &text);
    }
    if (!from_the_start) {
        words_put(&text, names,
                  "make the contact between %p and %p stiffer, with a smaller step to keep it "
                  "stable (in MuJoCo, a shorter solref time, down to twice the step)",
                  overlap->pair.a, overlap->pair.b);
        put_entry(out, "stiffer_contact", &text);
    }
    bool may_be_grasp = overlap->depth_m <= TRAINING_GRASP_M && world_failed_in_grasp(world);
    if (failure->flag == FLAG_PEN_FAIL && isfinite(names->policy->limit_m) &&
        (overlap->depth_m <= overlap->thickness_m / 2 || may_be_grasp)) {
        buf_puts(&text, "for learning or demonstrations, where soft contacts dip by centimetres, "
                        "use the training profile: it records failures without freezing, and fails "
                        "only a part that is buried or has gone through");
        put_entry(out, "training_profile", &text);
    }
}

/* `hold` is NULL unless a measure raised the flag. */
static void advise_on_flag(struct advice *out, const struct world *world, enum flag flag,
                           const struct hold *hold, const struct world_names *names) {
    struct buf text = {0};
    const struct seen *seen = world_seen(world, flag);
    for (size_t i = 0; seen && seen->detail && i < COUNT_OF(named_causes); i++) {
        if (named_causes[i].flag == flag && strstr(seen->detail, named_causes[i].phrase)) {
            buf_puts(&text, named_causes[i].advice);
            put_entry(out, named_causes[i].code, &text);
            return;
        }
    }
    if (hold) {
        words_fill_in(&text, measure_info[hold->measure].advice, hold, names);
        put_entry(out, measure_info[hold->measure].advice_code, &text);
    } else if (flag_info[flag].advice) {
        buf_puts(&text, flag_info[flag].advice);
        put_entry(out, flag_info[flag].advice_code, &text);
    }
}

static const char *advice_code_of(const struct cause *cause) {
    return cause->hold ? measure_info[cause->hold->measure].advice_code : "";
}

/* Measures that differ only in their unit give the same advice, which is said once. */
static void advise_on_cause(struct advice *out, const struct world *world,
                            const struct cause *causes, size_t index,
                            const struct world_names *names) {
    const struct cause *cause = &causes[index];
    for (const struct cause *earlier = causes; earlier < cause; earlier++) {
        if (earlier->flag == cause->flag &&
            strcmp(advice_code_of(earlier), advice_code_of(cause)) == 0) {
            return;
        }
    }
    advise_on_flag(out, world, cause->flag, cause->hold, names);
}

static void advise_on_failure(struct advice *out, const struct world *world,
                              const struct world_names *names) {
    const struct failure *failure = world->failure;
    if (failure->flag == FLAG_PEN_FAIL || failure->flag == FLAG_PEN_WARN ||
        failure->flag == FLAG_START_PEN) {
        advise_on_depth(out, world, names);
    } else {
        advise_on_flag(out, world, failure->flag,
                       failure->rule == RULE_READING ? &failure->hold : NULL, names);
    }
}

void world_put_advice(struct buf *out, const struct world *world, const struct world_names *names) {
    struct cause causes[MAX_CAUSES];
    size_t count = world_causes(world, causes);
    size_t at = 0;
    bool unexplained = world->failure != NULL;
    struct advice advice = {.json = out};
    json_begin_array(out, "advice");
    for (; at < count && !causes[at].follows_failure; at++) {
        advise_on_cause(&advice, world, causes, at, names);
        unexplained &= !causes[at].explains_failure;
    }
    if (unexplained) {
        advise_on_failure(&advice, world, names);
    }
    for (; at < count; at++) {
        advise_on_cause(&advice, world, causes, at, names);
    }
    json_end_array(out);
    if (unexplained && world->failure->flag == FLAG_PEN_FAIL) {
        world_put_accepting_override(out, world, names);
    } else {
        json_put_null(out, "accepting_override");
    }
}
