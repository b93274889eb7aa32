#include "outcomes/report.h"

#include "base/json.h"
#include "base/minmax.h"
#include "outcomes/compare.h"

#include <math.h>
#include <stdlib.h>

/* The headline rests on up to four comparisons. At this width, together they err at most 5%. */
#define Z_HEADLINE 2.25

static const struct split_words {
    const char *key;
    const char *subject;
    const char *others;
    const char *verb;
} words[SPLIT_COUNT] = {
    [SPLIT_FLAGGED] = {"flagged", "Flagged", "clean ones", "flagged"},
    [SPLIT_FAILED] = {"failed", "Failed", "ones that did not fail", "INVALID"},
};

struct period {
    int64_t run;
    int64_t ended_us;
    size_t start; /* of its totals, in `period_totals` */
    size_t size;
    struct totals_count count;
};

static void add_period(struct report *report, const struct series_row *row) {
    struct period period = {row->run, row->ended_us, report->period_totals.size, row->totals.left,
                            totals_count(row->totals)};
    if (report->periods.size) {
        /* A slow world may end an early period late. Time only orders periods across runs. */
        const struct period *last =
            (struct period *)(report->periods.data + report->periods.size) - 1;
        if (last->run == row->run) {
            period.ended_us = larger(period.ended_us, last->ended_us);
        }
    }
    buf_put(&report->periods, &period, sizeof period);
    buf_put(&report->period_totals, row->totals.at, row->totals.left);
}

void report_add(struct report *report, const struct series_row *row) {
    if (row->period != NO_PERIOD) {
        add_period(report, row);
        return;
    }
    struct series *series = series_get(&report->outcomes, row->name, NO_PERIOD);
    if (series) {
        report->damaged |= !totals_merge(&series->totals, row->totals, 0);
    }
}

void report_free(struct report *report) {
    series_set_free(&report->outcomes);
    buf_free(&report->periods);
    buf_free(&report->period_totals);
}

/* Writes the text as "summary", and frees it. */
static void put_summary(struct buf *out, struct buf *text) {
    json_put_string(out, "summary", buf_text(text));
    out->failed |= text->failed;
    buf_free(text);
}

static void say_number(struct buf *text, const char *before, double value) {
    if (fabs(value) >= 100 && fabs(value) < 1e9) {
        buf_printf(text, "%s%.0f", before, value);
    } else {
        buf_printf(text, "%s%.3g", before, value);
    }
}

static void say_why_not(struct buf *text, const struct comparison *result, enum split split) {
    const char *verb = words[split].verb;
    double episodes = result->all.count;
    if (result->finding == FINDING_OVERFLOW) {
        buf_puts(text, "The values are too large to compare.");
    } else if (result->finding == FINDING_NO_OVERLAP) {
        buf_printf(text, "Too few other episodes ran long enough to compare with the %s ones.",
                   words[split].key);
    } else if (result->flagged.count == 0) {
        buf_printf(text, "No episode was %s.", verb);
    } else if (result->others.count == 0) {
        buf_printf(text, "Every episode was %s, so there are no %s to compare with.", verb,
                   words[split].others);
    } else {
        buf_printf(text, "%.0f of %.0f episodes %s %s, and a comparison needs %d on each side.",
                   result->flagged.count, episodes, result->flagged.count == 1 ? "was" : "were",
                   verb, COMPARE_MIN_EPISODES);
    }
}

static void say_comparison(struct buf *text, const struct comparison *result, enum split split,
                           const char *name) {
    if (result->finding > FINDING_NO_DIFFERENCE) {
        say_why_not(text, result, split);
        return;
    }
    buf_printf(text, "%s episodes (%.0f) ", words[split].subject, result->flagged.count);
    if (result->finding == FINDING_NO_DIFFERENCE) {
        buf_printf(text, "do not clearly differ in %s from", name);
    } else {
        buf_printf(text, "have a %s %s than",
                   result->finding == FINDING_HIGHER ? "higher" : "lower", name);
    }
    buf_printf(text, " %s (%.0f)", words[split].others, result->others.count);
    say_number(text, ": allowing for length, the difference is ", result->difference);
    say_number(text, " (95% interval ", result->low);
    say_number(text, " to ", result->high);
    buf_puts(text, ").");
    if (result->finding != FINDING_NO_DIFFERENCE) {
        buf_puts(text, " This is an association, not proof of a cause.");
    }
}

static double mean_of(struct moments values) {
    return values.count > 0 ? values.mean : NAN;
}

/* `names` are for the three findings that tell something. */
static void put_verdict(struct buf *out, enum finding finding, const char *const names[3]) {
    json_put_string(out, "verdict",
                    finding > FINDING_NO_DIFFERENCE ? "cannot_tell" : names[finding]);
}

static void put_outcome(struct buf *out, const struct series *series) {
    json_begin_object(out, NULL);
    json_put_string(out, "name", series->name);
    for (int split = 0; split < SPLIT_COUNT; split++) {
        struct comparison result = compare_split(&series->totals, split, Z_95);
        if (split == SPLIT_FLAGGED) {
            json_put_number(out, "episodes", result.all.count);
            json_put_number(out, "mean", mean_of(result.all));
        }
        json_begin_object(out, words[split].key);
        json_put_number(out, "episodes", result.flagged.count);
        json_put_number(out, "mean", mean_of(result.flagged));
        json_put_number(out, "other_episodes", result.others.count);
        json_put_number(out, "other_mean", mean_of(result.others));
        json_put_number(out, "difference", result.difference);
        json_put_number(out, "low", result.low);
        json_put_number(out, "high", result.high);
        put_verdict(out, result.finding, (const char *[]){"higher", "lower", "no_difference"});
        struct buf text = {0};
        say_comparison(&text, &result, split, series->name);
        put_summary(out, &text);
        json_end_object(out);
    }
    json_end_object(out);
}

/* What one comparison of `return` or `success` says of an exploit. The headline takes the most. */
enum evidence {
    EVIDENCE_NO_OUTCOME,
    EVIDENCE_CANNOT_COMPARE,
    EVIDENCE_NO_FLAGS,
    EVIDENCE_NO_GAIN,
    EVIDENCE_WEAK_GAIN,
    EVIDENCE_GAIN,
};

/* `any_flagged` counts episodes that lack this outcome too, as when a fault made it NaN. */
static enum evidence weigh(const struct totals *totals, enum split split, bool any_flagged) {
    struct comparison result = compare_split(totals, split, Z_95);
    if (result.finding == FINDING_HIGHER) {
        bool is_clear = compare_split(totals, split, Z_HEADLINE).finding == FINDING_HIGHER;
        return is_clear ? EVIDENCE_GAIN : EVIDENCE_WEAK_GAIN;
    }
    if (result.finding <= FINDING_NO_DIFFERENCE) {
        return EVIDENCE_NO_GAIN;
    }
    if (split == SPLIT_FLAGGED && result.flagged.count == 0 && !any_flagged) {
        return EVIDENCE_NO_FLAGS;
    }
    return EVIDENCE_CANNOT_COMPARE;
}

static void put_headline(struct buf *out, const struct series_set *outcomes, bool any_flagged) {
    static const struct {
        const char *verdict;
        const char *opening;
    } headlines[] = {
        [EVIDENCE_NO_OUTCOME] = {"cannot_tell", "Cannot tell whether the policy exploits the "
                                                "simulator: no ended episode has a return or a "
                                                "success."},
        [EVIDENCE_CANNOT_COMPARE] = {"cannot_tell",
                                     "Cannot tell whether the policy exploits the simulator. "},
        [EVIDENCE_NO_FLAGS] =
            {"no_sign", "No sign that the policy exploits the simulator. No episode was flagged."},
        [EVIDENCE_NO_GAIN] = {"no_sign", "No sign that the policy exploits the simulator. "},
        [EVIDENCE_WEAK_GAIN] = {"cannot_tell", "Cannot tell yet whether the policy exploits the "
                                               "simulator: the sign of it is weak. "},
        [EVIDENCE_GAIN] = {"possible_exploit", "The policy may be exploiting the simulator. "},
    };
    enum evidence most = EVIDENCE_NO_OUTCOME;
    const struct series *deciding = NULL;
    enum split deciding_split = SPLIT_FLAGGED;
    SERIES_FOREACH(series, outcomes) {
        for (int split = 0; split < SPLIT_COUNT && outcome_rank(series->name) != OUTCOME_OTHER;
             split++) {
            enum evidence evidence = weigh(&series->totals, split, any_flagged);
            if (evidence > most) {
                most = evidence;
                deciding = series;
                deciding_split = split;
            }
        }
    }
    struct buf text = {0};
    buf_puts(&text, headlines[most].opening);
    if (deciding && most != EVIDENCE_NO_FLAGS) {
        struct comparison result = compare_split(&deciding->totals, deciding_split, Z_95);
        if (result.flagged.count == 0) {
            buf_printf(&text, "No %s episode has a value for %s.", words[deciding_split].key,
                       deciding->name);
        } else {
            say_comparison(&text, &result, deciding_split, deciding->name);
        }
        /* A few failures among many warnings may be the exploit, so say that they went untested. */
        result = compare_split(&deciding->totals, SPLIT_FAILED, Z_95);
        if (most == EVIDENCE_NO_GAIN && result.finding > FINDING_NO_DIFFERENCE &&
            result.flagged.count > 0) {
            buf_puts(&text, " ");
            say_why_not(&text, &result, SPLIT_FAILED);
        }
    }
    json_put_string(out, "verdict", headlines[most].verdict);
    put_summary(out, &text);
}

/* Each episode's value in `totals` is the share of all episodes that came before it. */
struct course {
    struct totals totals;
    double flagged;
    bool has_later_half;
};

static int earliest_first(const void *left, const void *right) {
    const struct period *a = left;
    const struct period *b = right;
    if (a->ended_us != b->ended_us) {
        return a->ended_us < b->ended_us ? -1 : 1;
    }
    return a->start < b->start ? -1 : 1;
}

static void trace_course(struct report *report, struct course *course) {
    struct period *periods = (struct period *)report->periods.data;
    size_t count = report->periods.size / sizeof *periods;
    if (count == 0 || report->period_totals.failed) {
        return;
    }
    qsort(periods, count, sizeof *periods, earliest_first);
    double episodes = 0;
    for (size_t i = 0; i < count; i++) {
        episodes += periods[i].count.episodes;
    }
    double before = 0;
    for (const struct period *period = periods; period < periods + count; period++) {
        double position = (before + period->count.episodes / 2) / episodes;
        struct cursor totals = {.at = report->period_totals.data + period->start,
                                .left = period->size};
        report->damaged |= !totals_merge(&course->totals, totals, position);
        course->flagged += period->count.flagged[SPLIT_FLAGGED];
        course->has_later_half |= position > 0.5;
        before += period->count.episodes;
    }
}

/* Flags grow more common if flagged episodes come later in training than the others. */
static void put_rise(struct buf *out, const struct course *course,
                     const struct totals_count halves[2], enum split split) {
    static const char *const changes[] = {[FINDING_HIGHER] = "rises",
                                          [FINDING_LOWER] = "falls",
                                          [FINDING_NO_DIFFERENCE] = "shows no clear change"};
    struct comparison result = compare_split(&course->totals, split, Z_95);
    double early = halves[0].flagged[split] / halves[0].episodes;
    double late = halves[1].flagged[split] / halves[1].episodes;
    struct buf text = {0};
    if (!course->has_later_half) {
        result.finding = FINDING_NO_OVERLAP;
        buf_puts(&text, "Too few episodes in a row have been counted to show a trend.");
    } else if (result.finding > FINDING_NO_DIFFERENCE) {
        say_why_not(&text, &result, split);
    } else {
        buf_printf(&text, "Allowing for length, the %s share %s over training.", words[split].key,
                   changes[result.finding]);
    }
    if (result.finding <= FINDING_NO_DIFFERENCE && !isnan(late)) {
        buf_printf(
            &text,
            " As counted, it was %.3g%% of the earlier episodes and %.3g%% of the later ones.",
            100 * early, 100 * late);
    }
    json_begin_object(out, words[split].key);
    json_put_number(out, "early_share", early);
    json_put_number(out, "late_share", late);
    put_verdict(out, result.finding, (const char *[]){"rising", "falling", "steady"});
    put_summary(out, &text);
    json_end_object(out);
}

static int headline_first(const void *left, const void *right) {
    const char *a = ((const struct series *)left)->name;
    const char *b = ((const struct series *)right)->name;
    if (outcome_rank(a) != outcome_rank(b)) {
        return outcome_rank(a) - outcome_rank(b);
    }
    return strcmp(a, b);
}

void report_put_json(struct report *report, struct buf *out) {
    struct buf *list = &report->outcomes.list;
    if (list->size) {
        qsort(list->data, list->size / sizeof(struct series), sizeof(struct series),
              headline_first);
    }
    struct course course = {0};
    trace_course(report, &course);
    put_headline(out, &report->outcomes, course.flagged > 0);
    json_begin_array(out, "outcomes");
    SERIES_FOREACH(series, &report->outcomes) {
        put_outcome(out, series);
    }
    json_end_array(out);
    json_begin_object(out, "trend");
    put_rise(out, &course, report->halves, SPLIT_FLAGGED);
    put_rise(out, &course, report->halves, SPLIT_FAILED);
    json_end_object(out);
    out->failed |= list->failed || report->periods.failed || report->period_totals.failed;
}
