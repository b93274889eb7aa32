/* What to try after a failure, from the evidence that the world kept. */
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

static void advise_on_flag(struct buf *out, enum flag flag) {
    if (flag_info[flag].advice) {
        struct buf text = {0};
        buf_puts(&text, flag_info[flag].advice);
        put_entry(out, flag_info[flag].advice_code, &text);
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
    /* After an overflow the rest is only a symptom. */
    bool overflowed = world_overflow_cause(world) != NULL;
    bool too_deep = !overflowed && world->failure && world->failure->flag == FLAG_PEN_FAIL;
    json_begin_array(out, "advice");
    if (overflowed) {
        advise_on_flag(out, FLAG_OVERFLOW);
    } else if (too_deep) {
        advise_on_depth(out, world, names);
    } else if (world->failure) {
        advise_on_flag(out, world->failure->flag);
    }
    json_end_array(out);
    if (too_deep) {
        put_accepting_override(out, world, names);
    } else {
        json_put_null(out, "accepting_override");
    }
}
