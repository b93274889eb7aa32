/* The warnings in `opened`: settings of a run that are probably mistakes. */
#include "health/policy/parts_table.h"
#include "health/words/words.h"

#define SHAPES (1U << PART_RIGID)

/* The families of part that the override's keys are about, a bit for each. */
static uint32_t families_of(const struct override *override) {
    uint32_t families = override_subjects(override);
    if (!families || !isnan(override->warn_m) || !isnan(override->limit_m) ||
        !isnan(override->dwell_s) || override->thin_part >= 0) {
        families |= SHAPES;
    }
    return families;
}

/* Whether some part matches. Also true once the steps run out, so as not to warn wrongly. */
static bool may_match(const struct parts *parts, const char *glob, uint32_t families,
                      int64_t *steps_left) {
    for (uint32_t i = 0; i < parts->count && *steps_left >= 0; i++) {
        const struct part *part = parts_at(parts, i);
        if (families >> part_family(part->kind) & 1 &&
            part_matches_any(part, (struct patterns){&glob, 1}, steps_left)) {
            return true;
        }
    }
    return *steps_left < 0;
}

static void PRINTF_LIKE(2) put_warning(struct buf *out, const char *format, ...) {
    struct buf sentence = {0};
    va_list arguments;
    va_start(arguments, format);
    buf_vprintf(&sentence, format, arguments);
    va_end(arguments);
    words_finish(out, NULL, &sentence);
}

static void warn_of_unmatched(struct buf *out, const struct parts *parts, const char *list,
                              uint32_t index, struct patterns patterns, uint32_t families,
                              int64_t *steps_left) {
    for (uint32_t i = 0; i < patterns.count; i++) {
        if (!may_match(parts, patterns.globs[i], families, steps_left)) {
            put_warning(out, "%s[%u]: the pattern \"%s\" matches no declared %s", list, index,
                        patterns.globs[i],
                        families & SHAPES ? "part" : part_kind_names[__builtin_ctz(families)]);
            return;
        }
    }
}

void parts_put_warnings(struct buf *out, const char *key, const struct parts *parts, double dt_s) {
    const struct policy *policy = parts->policy;
    int64_t steps_left = MATCHING_STEPS;
    json_begin_array(out, key);
    for (uint32_t i = 0; i < policy->override_count; i++) {
        warn_of_unmatched(out, parts, "overrides", i, policy->overrides[i].patterns,
                          families_of(&policy->overrides[i]), &steps_left);
    }
    for (uint32_t i = 0; i < policy->fit_count; i++) {
        const struct fit *fit = &policy->fits[i];
        warn_of_unmatched(out, parts, "fits", i, fit->peg, SHAPES, &steps_left);
        warn_of_unmatched(out, parts, "fits", i, fit->bore, SHAPES, &steps_left);
        if (isnan(fit_allowed_lean_rad(fit, fit->engagement_m))) {
            put_warning(out, "fits[%u]: \"%s\" is too loose for its engagement_m to limit the lean",
                        i, fit->name);
        }
    }
    if (dt_s == 0) {
        put_warning(out, "no dt_s was given, so FAST_CONTACT and gap detection are off");
    }
    json_end_array(out);
}
