/* The sentence that says what went wrong. */
#include "health/words/words.h"

#include "base/text.h"

#include <assert.h>
#include <math.h>

static void put_amount(struct buf *out, double value, int digits, const char *unit) {
    text_put_rounded(out, value, digits);
    buf_puts(out, unit);
}

static void put_length(struct buf *out, double length_m) {
    if (length_m < 1e-4) {
        put_amount(out, length_m * 1e6, 3, " µm");
    } else if (length_m >= 10) {
        put_amount(out, length_m, 3, " m");
    } else {
        put_amount(out, length_m * 1e3, 3, " mm");
    }
}

static void put_name(struct buf *out, const char *name) {
    buf_puts(out, name ? name : "another part");
}

static void put_argument(struct buf *out, const struct world_names *names, char kind,
                         va_list *arguments) {
    switch (kind) {
    case 'p':
        put_name(out, names_part(names, va_arg(*arguments, uint32_t)));
        break;
    case 's':
        put_name(out, va_arg(*arguments, const char *));
        break;
    case 'l':
        put_length(out, va_arg(*arguments, double));
        break;
    case 't':
        put_amount(out, va_arg(*arguments, double), 6, " s");
        break;
    default:
        assert(kind == 'n');
        put_amount(out, va_arg(*arguments, double), 4, "");
    }
}

void words_put(struct buf *out, const struct world_names *names, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    for (const char *mark = strchr(format, '%'); mark; mark = strchr(format, '%')) {
        buf_put(out, format, (size_t)(mark - format));
        put_argument(out, names, mark[1], &arguments);
        format = mark + 2;
    }
    va_end(arguments);
    buf_puts(out, format);
}

void words_finish(struct buf *out, const char *key, struct buf *text) {
    json_put_string(out, key, text->size ? buf_text(text) : NULL);
    out->failed |= text->failed;
    buf_free(text);
}

void words_put_parts(struct buf *out, struct pair pair, const struct world_names *names) {
    if (pair_is_whole(pair)) {
        words_put(out, names, " (%p and %p)", pair.a, pair.b);
    } else if (pair.a != pair.b) {
        /* PART_NONE is the largest index. */
        words_put(out, names, " (%p)", smaller(pair.a, pair.b));
    }
}

static void describe_reported(struct buf *out, const struct failure *failure,
                              const struct world_names *names) {
    struct pair pair = failure->overlap.pair;
    if (failure->flag == FLAG_DIVERGED) {
        buf_puts(out, "the simulation diverged");
    } else if (failure->flag == FLAG_TUNNEL && pair.a == PART_NONE) {
        words_put(out, names, "a part passed through %p", pair.b);
    } else if (failure->flag == FLAG_TUNNEL) {
        words_put(out, names, "%p passed through %p", pair.a, pair.b);
    } else {
        buf_puts(out, flag_info[failure->flag].meaning);
        words_put_parts(out, pair, names);
    }
    words_put(out, names, " at t = %t", seconds_of(failure->t_ns));
    if (failure->detail) {
        words_put(out, names, ": %s", failure->detail);
    }
}

static void describe_failure(struct buf *out, const struct failure *failure,
                             const struct world_names *names) {
    const struct overlap *overlap = &failure->overlap;
    uint32_t a = overlap->pair.a;
    uint32_t b = overlap->pair.b;
    double elapsed_s = seconds_of(failure->t_ns - failure->dwell.since_ns);
    switch (failure->rule) {
    case RULE_DWELL:
        words_put(out, names,
                  names->policy->world_clock
                      ? "%p is %l into %p, past its %l limit, and some pair has been past its "
                        "limit for %t"
                      : "%p is %l into %p and has been past its %l limit for %t",
                  a, overlap->depth_m, b, overlap->limit_m, elapsed_s);
        break;
    case RULE_HARD_DEPTH:
        words_put(out, names, "%p is %l into %p and has been past its %l hard depth for %n check%s",
                  a, overlap->depth_m, b, overlap->hard_depth_m, (double)failure->dwell.hard_run,
                  failure->dwell.hard_run == 1 ? "" : "s");
        break;
    case RULE_REVERSED_NORMAL:
        words_put(out, names, "%p passed through %p at t = %t: their contact reversed at %l deep",
                  a, b, seconds_of(failure->t_ns), overlap->depth_m);
        break;
    case RULE_NOT_FINITE:
        words_put(out, names,
                  "the simulation diverged at t = %t: the distance between %p and %p is not finite",
                  seconds_of(failure->t_ns), a, b);
        break;
    case RULE_LEAN:
        words_put(out, names,
                  "the peg of fit %s leans %n times as far as its clearance allows, and has been "
                  "past its limit for %t",
                  names_fit(names, failure->fit), failure->lean_ratio, elapsed_s);
        break;
    case RULE_READING:
        words_put_hold(out, &failure->hold, names);
        words_put(out, names, ", at t = %t", seconds_of(failure->t_ns));
        break;
    case RULE_ESCALATED:
        describe_reported(out, failure, names);
        if (overlap->depth_m > 0) {
            words_put(out, names, ", %l deep", overlap->depth_m);
        }
        break;
    case RULE_REPORTED:
        describe_reported(out, failure, names);
    }
}

static void describe_cause(struct buf *out, const struct world *world, const struct cause *cause,
                           const struct world_names *names) {
    const struct seen *seen = world_seen(world, cause->flag);
    if (cause->hold) {
        words_put_hold(out, cause->hold, names);
    } else if (cause->flag == FLAG_OVERFLOW) {
        buf_puts(out, "an overflow made the engine drop contacts or constraints");
    } else {
        buf_puts(out, flag_info[cause->flag].meaning);
        words_put_parts(out, seen->pair, names);
    }
    words_put(out, names, cause->hold ? ", first seen at t = %t" : " at t = %t",
              seconds_of(cause->first_ns));
    if (seen->detail) {
        buf_printf(out, " (%s)", seen->detail);
    }
}

static void begin_clause(struct buf *text, const char *after_another) {
    if (text->size) {
        buf_puts(text, after_another);
    }
}

void world_put_problem(struct buf *out, const struct world *world,
                       const struct world_names *names) {
    struct buf text = {0};
    struct cause causes[MAX_CAUSES];
    size_t count = world_causes(world, causes);
    size_t at = 0;
    bool came_first = true;
    for (; at < count && !causes[at].follows_failure; at++) {
        begin_clause(&text, "; ");
        describe_cause(&text, world, &causes[at], names);
        came_first &= world->failure && causes[at].first_ns <= world->failure->t_ns;
    }
    if (world->failure) {
        begin_clause(&text, came_first ? "; after that, " : "; ");
        describe_failure(&text, world->failure, names);
    }
    for (; at < count; at++) {
        begin_clause(&text, "; later, ");
        describe_cause(&text, world, &causes[at], names);
    }
    words_finish(out, "problem", &text);
}
