/* What an episode met besides a failure that needs words: an overflow, a bad control, a measure. */
#include "health/words/words.h"

#include "base/text.h"

#include <math.h>

static void put_amount(struct buf *out, enum unit unit, double amount) {
    switch (unit) {
    case UNIT_M:
        words_put(out, NULL, "%l", amount);
        break;
    case UNIT_M_S:
        words_put(out, NULL, "%l/s", amount);
        break;
    case UNIT_RAD:
        text_put_rounded(out, amount * 180 / M_PI, 3);
        buf_puts(out, "°");
        break;
    case UNIT_RATIO:
        text_put_rounded(out, amount * 100, 3);
        buf_puts(out, "%");
        break;
    default:
        words_put(out, NULL, "%n steps", amount);
    }
}

static bool skip(const char **text, const char *prefix) {
    bool starts = strncmp(*text, prefix, strlen(prefix)) == 0;
    if (starts) {
        *text += strlen(prefix);
    }
    return starts;
}

void words_fill_in(struct buf *out, const char *text, const struct hold *hold,
                   const struct world_names *names) {
    while (*text) {
        if (skip(&text, "{a}")) {
            const char *name = names_part(names, hold->pair.a);
            buf_puts(out, name ? name : "(unnamed)");
        } else if (skip(&text, "{b}")) {
            words_put(out, names, "%p", hold->pair.b);
        } else if (skip(&text, "{amount}")) {
            put_amount(out, measure_info[hold->measure].unit, hold->amount);
        } else {
            buf_put_u8(out, (uint8_t)*text++);
        }
    }
}

void words_put_hold(struct buf *out, const struct hold *hold, const struct world_names *names) {
    const char *sentence = measure_info[hold->measure].sentence;
    words_fill_in(out, sentence, hold, names);
    if (!strstr(sentence, "{a}")) {
        words_put_parts(out, hold->pair, names);
    }
}

/* An overflow or a bad control upsets all that follows it, and so does a solver that is cut off. */
static int depth_of_cause(enum flag flag) {
    switch (flag) {
    case FLAG_OVERFLOW:
        return 3;
    case FLAG_BAD_CONTROL:
        return 2;
    case FLAG_SOLVER_CUTOFF:
        return 1;
    default:
        return 0;
    }
}

static bool comes_before(const struct cause *cause, const struct cause *other) {
    if (cause->follows_failure != other->follows_failure) {
        return other->follows_failure;
    }
    if (depth_of_cause(cause->flag) != depth_of_cause(other->flag)) {
        return depth_of_cause(cause->flag) > depth_of_cause(other->flag);
    }
    return cause->first_ns < other->first_ns;
}

/* A measure such as a hopping contact may take longer to show than the failure that it causes. */
static bool explains_failure(const struct world *world, const struct hold *hold) {
    const struct failure *failure = world->failure;
    if (!hold || !failure || failure->flag != FLAG_PEN_FAIL ||
        !measure_info[hold->measure].explains_depth) {
        return false;
    }
    return !pair_is_whole(hold->pair) || pair_key(hold->pair) == pair_key(failure->overlap.pair);
}

static size_t add_cause(struct cause *causes, size_t count, const struct world *world,
                        enum flag flag, const struct hold *hold) {
    const struct seen *seen = world_seen(world, flag);
    const struct failure *failure = world->failure;
    if (!seen || (failure && failure->flag == flag)) {
        return count;
    }
    struct cause cause = {.flag = flag, .hold = hold, .first_ns = seen->first_ns};
    cause.explains_failure = explains_failure(world, hold);
    cause.follows_failure = failure && failure->t_ns < seen->first_ns && !cause.explains_failure;
    if (flag == FLAG_OVERFLOW && cause.follows_failure) {
        return count;
    }
    cause.explains_failure |= flag == FLAG_OVERFLOW;
    size_t at = count;
    for (; at > 0 && comes_before(&cause, &causes[at - 1]); at--) {
        causes[at] = causes[at - 1];
    }
    causes[at] = cause;
    return count + 1;
}

size_t world_causes(const struct world *world, struct cause out[MAX_CAUSES]) {
    size_t count = add_cause(out, 0, world, FLAG_OVERFLOW, NULL);
    count = add_cause(out, count, world, FLAG_BAD_CONTROL, NULL);
    for (uint32_t i = 0; i < hold_list_count(world->worst); i++) {
        const struct hold *hold = &world->worst->items[i];
        count = add_cause(out, count, world, measure_info[hold->measure].flag, hold);
    }
    return count;
}
