/*
 * The one rule for every measure. A subject whose readings are past their threshold has a hold,
 * which is a clock. The measure's flag is raised once that reads the policy's hold time.
 */
#include "health/judge/check.h"

/* Copies the holds that are still running into the scratch. */
static void carry_over_holds(struct check *check) {
    const struct world *before = check->before;
    check->hold_count = 0;
    for (uint32_t i = 0; before && i < hold_list_count(before->holds); i++) {
        if (world_still_holds(before, &before->holds->items[i])) {
            check->judge->scratch.holds[check->hold_count++] = before->holds->items[i];
        }
    }
}

/* Removes the hold of this measure and subject, and returns when it began, or else now. */
static int64_t take_hold(struct check *check, enum measure measure, struct pair pair) {
    struct hold *holds = check->judge->scratch.holds;
    for (uint32_t i = 0; i < check->hold_count; i++) {
        if (holds[i].measure == measure && pair_key(holds[i].pair) == pair_key(pair)) {
            int64_t since_ns = holds[i].since_ns;
            holds[i] = holds[--check->hold_count];
            return since_ns;
        }
    }
    return check->t_ns;
}

/* A check keeps the worst hold of each measure, and of each flag. */
static void raise_flag(struct check *check, const struct hold *hold) {
    struct hold *worst = &check->judge->scratch.worst[hold->measure];
    if (check->met_measures >> hold->measure & 1 && !hold_is_worse(hold, worst)) {
        return;
    }
    check->met_measures |= 1U << hold->measure;
    *worst = *hold;
    enum flag flag = measure_info[hold->measure].flag;
    struct hit *hit = &check->hits[flag];
    if (check_hit(check, flag, hold->pair, NAN) || !hold_is_worse(hit->hold, worst)) {
        hit->overlap.pair = hold->pair;
        hit->rule = RULE_READING;
        hit->hold = worst;
    }
}

static void check_reading(struct check *check, const struct reading *reading) {
    const struct parts *parts = &check->judge->parts;
    struct measure_limit limit = parts_measure_limit(parts, reading);
    struct hold hold = {.measure = reading->measure,
                        .pair = pair_named(parts, reading->a, reading->b),
                        .last_ns = check->t_ns,
                        .amount = reading->amount,
                        .threshold = limit.threshold};
    hold.since_ns = take_hold(check, hold.measure, hold.pair);
    if (hold.amount <= hold.threshold) {
        return;
    }
    if (limit.hold_s > 0 && check->hold_count < WORLD_MAX_HOLDS) {
        check->judge->scratch.holds[check->hold_count++] = hold;
    }
    if (check->t_ns - hold.since_ns >= nanoseconds_of(limit.hold_s)) {
        raise_flag(check, &hold);
    }
}

bool check_readings(struct check *check, struct error *error) {
    carry_over_holds(check);
    for (uint32_t i = 0; i < check->frame->reading_count; i++) {
        const struct reading *reading = &check->frame->readings[i];
        if (!validate_reading(reading, check->judge->parts.count, error)) {
            return error_context(error, "readings[%u]", i);
        }
        uint32_t flag_bit = FLAG_BIT(measure_info[reading->measure].flag);
        if (isfinite(reading->amount) && !(check->judge->policy->ignore & flag_bit)) {
            check_reading(check, reading);
        }
    }
    return true;
}
