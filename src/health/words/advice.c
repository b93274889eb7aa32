/* What to try, from the evidence that the world kept. */
#include "health/words/words.h"

#include "base/glob.h"

#include <math.h>

/* Soft contacts give way in proportion to the load over the lighter body's mass. */
#define SUSPECT_MASS_RATIO 50
/* A suggested limit is this many times the depth seen: a frozen world might have sunk further. */
#define ACCEPTING_MARGIN 1.5

/* Frees `text`, which leaves it ready for the next entry. */
static void put_entry(struct buf *out, const char *code, struct buf *text) {
    json_begin_object(out, NULL);
    json_put_string(out, "code", code);
    words_finish(out, "message", text);
    json_end_object(out);
}

static void advise_on_depth(struct buf *out, const struct world *world,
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
    if (isfinite(names->policy->limit_m) && overlap->depth_m <= overlap->thickness_m / 2) {
        buf_puts(&text, "if centimetre dips are acceptable, as when learning with soft contacts, "
                        "use the training profile: it fails a part only once it is half buried");
        put_entry(out, "training_profile", &text);
    }
}

/* `hold` is NULL unless a measure raised the flag. */
static void advise_on_flag(struct buf *out, enum flag flag, const struct hold *hold,
                           const struct world_names *names) {
    struct buf text = {0};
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
static void advise_on_cause(struct buf *out, const struct cause *causes, size_t index,
                            const struct world_names *names) {
    const struct cause *cause = &causes[index];
    for (const struct cause *earlier = causes; earlier < cause; earlier++) {
        if (earlier->flag == cause->flag &&
            strcmp(advice_code_of(earlier), advice_code_of(cause)) == 0) {
            return;
        }
    }
    advise_on_flag(out, cause->flag, cause->hold, names);
}

static void advise_on_failure(struct buf *out, const struct world *world,
                              const struct world_names *names) {
    const struct failure *failure = world->failure;
    if (failure->flag == FLAG_PEN_FAIL) {
        advise_on_depth(out, world, names);
    } else {
        advise_on_flag(out, failure->flag, failure->rule == RULE_READING ? &failure->hold : NULL,
                       names);
    }
}

static double deepest_of_pair_m(const struct world *world, const struct overlap *overlap) {
    for (int i = 0; i < world->pair_count; i++) {
        if (pair_key(world->pairs[i]) == pair_key(overlap->pair)) {
            return larger(overlap->depth_m, world->pair_depth_m[i]);
        }
    }
    return overlap->depth_m;
}

static void put_literal_pattern(struct buf *out, const char *name) {
    struct buf pattern = {0};
    glob_put_literal(&pattern, name ? name : "");
    words_finish(out, NULL, &pattern);
}

/* An override to paste into the policy, if the overlap is by design. */
static void put_accepting_override(struct buf *out, const struct world *world,
                                   const struct world_names *names) {
    const struct overlap *overlap = &world->failure->overlap;
    double limit_m = ceil(deepest_of_pair_m(world, overlap) * ACCEPTING_MARGIN * 1e3) / 1e3;
    json_begin_object(out, "accepting_override");
    json_begin_array(out, "pair");
    put_literal_pattern(out, names_part(names, overlap->pair.a));
    put_literal_pattern(out, names_part(names, overlap->pair.b));
    json_end_array(out);
    json_put_number(out, "warn_m", limit_m);
    json_put_number(out, "limit_m", limit_m);
    /* Half the thickness would cap the new limit. Allow twice that, as it varies with the normal.
     */
    if (overlap->thickness_m / 2 < 2 * limit_m) {
        json_put_bool(out, "thin_part", false);
    }
    json_put_string(out, "reason", "overlap by design");
    json_end_object(out);
}

void world_put_advice(struct buf *out, const struct world *world, const struct world_names *names) {
    struct cause causes[MAX_CAUSES];
    size_t count = world_causes(world, causes);
    size_t at = 0;
    bool unexplained = world->failure != NULL;
    json_begin_array(out, "advice");
    for (; at < count && !causes[at].follows_failure; at++) {
        advise_on_cause(out, causes, at, names);
        unexplained &= !causes[at].explains_failure;
    }
    if (unexplained) {
        advise_on_failure(out, world, names);
    }
    for (; at < count; at++) {
        advise_on_cause(out, causes, at, names);
    }
    json_end_array(out);
    if (unexplained && world->failure->flag == FLAG_PEN_FAIL) {
        put_accepting_override(out, world, names);
    } else {
        json_put_null(out, "accepting_override");
    }
}
