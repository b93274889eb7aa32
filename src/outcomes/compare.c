/*
 * Two methods allow for length, and each covers a weakness of the other.
 *
 * The difference is the flagged episodes' mean less a weighted mean of the clean ones, each
 * weighted by the odds that an episode of its length is flagged. With equal lengths, that is the
 * difference of the plain means. It errs where long episodes are so rarely clean that none stands
 * for them.
 *
 * The score of a value is the sum, over flagged episodes, of the value less its mean among the
 * episodes that were still clean then. That is the log-rank test, or Cox's score test. It is about
 * 0 if flags fall without regard to the value, however their rate changes within an episode. But it
 * also moves if the best of the flagged episodes are flagged soonest.
 *
 * The interval holds every difference that either method allows, so a finding needs both.
 */
#include "outcomes/compare.h"

#include "base/minmax.h"

#include <math.h>

/* A clean episode's weight stops growing here, where it outweighs any count, and stays finite. */
#define MAX_HAZARD 50.0

/* A quantity for the value, and the same for "was flagged". */
struct both {
    double value;
    double flag;
};

struct covariance {
    double value;
    double cross;
    double flag;
};

/* The clean episodes, with `count` as the sum of their weights, and of their squared weights. */
struct weighted {
    struct moments once;
    struct moments twice;
};

struct scores {
    struct weighted clean;
    struct both score;
    struct both coarse_score; /* as if all that enter a bin lasted through it */
    /* Two estimates of the score's variance. With few or skewed values, either can be too small. */
    struct covariance pooled;
    struct covariance robust;
    double martingale_squares;
    /* Up to the current bin: the hazard, and the same times each bin's means. */
    double hazard;
    struct both hazard_means;
};

/* Those whose clean spell lasted into a bin, by whether they were flagged in the end. */
struct entrants {
    struct moments sides[2];
};

static struct moments both_sides(const struct entrants *entrants) {
    struct moments all = entrants->sides[0];
    moments_merge(&all, entrants->sides[1]);
    return all;
}

static void add_score(struct both *score, struct moments flagged, struct both means) {
    score->value += flagged.count * (flagged.mean - means.value);
    score->flag += flagged.count * (1 - means.flag);
}

static void add_pooled(struct scores *scores, struct moments flagged,
                       const struct entrants *entrants) {
    struct moments all = both_sides(entrants);
    double share = entrants->sides[1].count / all.count;
    add_score(&scores->coarse_score, flagged, (struct both){all.mean, share});
    scores->pooled.value += flagged.count * all.squares / all.count;
    scores->pooled.cross += flagged.count * share * (entrants->sides[1].mean - all.mean);
    scores->pooled.flag += flagged.count * share * (1 - share);
}

/* Lin and Wei's variance: the squares of what each episode of the cell adds to the score. */
static void add_robust(struct scores *scores, const struct totals_cell *cell, bool flagged,
                       double hazard, struct both means) {
    const struct moments *values = &cell->values;
    if (values->count == 0) {
        return;
    }
    double in_bin = flagged - hazard * cell->exposure / values->count;
    double martingale = in_bin - scores->hazard;
    double value = martingale * values->mean - in_bin * means.value + scores->hazard_means.value;
    double flag = martingale * flagged - in_bin * means.flag + scores->hazard_means.flag;
    scores->robust.value +=
        values->count * value * value + martingale * martingale * values->squares;
    scores->robust.cross += values->count * value * flag;
    scores->robust.flag += values->count * flag * flag;
    scores->martingale_squares += values->count * martingale * martingale;
}

static void add_weighted(struct scores *scores, const struct totals_cell *clean, double hazard) {
    const struct moments *values = &clean->values;
    if (values->count == 0) {
        return;
    }
    double outlasted = scores->hazard + hazard * clean->exposure / values->count;
    double odds = expm1(smaller(outlasted, MAX_HAZARD));
    struct moments weighted = {odds * values->count, values->mean, odds * values->squares};
    moments_merge(&scores->clean.once, weighted);
    weighted.count *= odds;
    weighted.squares *= odds;
    moments_merge(&scores->clean.twice, weighted);
}

/* `entrants` are this bin's, and the next one's follow them. */
static void add_bin(struct scores *scores, const struct totals_cell cells[2],
                    const struct entrants *entrants) {
    struct moments survivors = both_sides(&entrants[1]);
    double exposure = survivors.count + cells[0].exposure + cells[1].exposure;
    double sum = survivors.count * survivors.mean + cells[0].exposed_sum + cells[1].exposed_sum;
    struct both means = {sum / exposure,
                         (entrants[1].sides[1].count + cells[1].exposure) / exposure};
    double hazard = cells[1].values.count / exposure;
    add_score(&scores->score, cells[1].values, means);
    add_pooled(scores, cells[1].values, entrants);
    add_robust(scores, &cells[0], false, hazard, means);
    add_robust(scores, &cells[1], true, hazard, means);
    add_weighted(scores, &cells[0], hazard);
    scores->hazard += hazard;
    scores->hazard_means.value += hazard * means.value;
    scores->hazard_means.flag += hazard * means.flag;
}

/*
 * Widens the interval to every amount that, taken from each flagged episode, leaves a score within
 * `z` standard errors of 0, which is Fieller's method. False if those have no bound.
 */
static bool widen(struct comparison *result, struct both score, struct covariance variance,
                  double z) {
    double a = score.flag * score.flag - z * z * variance.flag;
    double b = score.value * score.flag - z * z * variance.cross;
    double c = score.value * score.value - z * z * variance.value;
    /* Without a single clean episode to compare with, `a` is 0 but for rounding. */
    if (a < 1e-6) {
        return false;
    }
    double root = sqrt(larger(0.0, b * b - a * c));
    result->low = smaller(result->low, (b - root) / a);
    result->high = larger(result->high, (b + root) / a);
    return true;
}

/* Sets the difference, and widens the interval to `z` of its standard errors on each side. */
static void take_weighted_difference(struct comparison *result, struct weighted clean, double z) {
    double offset = clean.twice.mean - clean.once.mean;
    double clean_squares = clean.twice.squares + clean.twice.count * offset * offset;
    double variance = result->flagged.squares / (result->flagged.count * result->flagged.count) +
                      clean_squares / (clean.once.count * clean.once.count);
    result->difference = result->flagged.mean - clean.once.mean;
    result->low = smaller(result->low, result->difference - z * sqrt(variance));
    result->high = larger(result->high, result->difference + z * sqrt(variance));
}

static enum finding estimate(struct comparison *result, const struct scores *scores, double z) {
    /* Taken from each flagged episode, this amount would bring the score to 0. */
    double shift = scores->score.value / scores->score.flag;
    result->low = result->high = shift;
    /* This is 1 for flags that are spread in time, and less for those that come all at once. */
    double ties = scores->martingale_squares / result->flagged.count;
    if (scores->clean.once.count == 0 || !widen(result, scores->score, scores->robust, z) ||
        !widen(result, scores->score, scores->pooled, z * sqrt(ties))) {
        return FINDING_NO_OVERLAP;
    }
    /* Where in its bin a flag falls is not known. More episodes do not shrink that error. */
    double binning = scores->coarse_score.value - shift * scores->coarse_score.flag;
    double rounding = 1e-9 * (fabs(result->flagged.mean) + fabs(result->others.mean));
    double margin = fabs(binning) / fmin(scores->score.flag, scores->coarse_score.flag) + rounding;
    result->low -= margin;
    result->high += margin;
    take_weighted_difference(result, scores->clean, z);
    if (!isfinite(result->high - result->low + result->all.squares)) {
        return FINDING_OVERFLOW;
    }
    if (result->all.squares == 0) {
        result->difference = result->low = result->high = 0;
    }
    if (result->low > 0) {
        return FINDING_HIGHER;
    }
    return result->high < 0 ? FINDING_LOWER : FINDING_NO_DIFFERENCE;
}

struct comparison compare_split(const struct totals *totals, enum split split, double z) {
    const struct totals_cell(*cells)[2] = totals->cells[split];
    struct entrants entrants[TIME_BINS + 1] = {0};
    for (int bin = TIME_BINS - 1; bin >= 0; bin--) {
        entrants[bin] = entrants[bin + 1];
        moments_merge(&entrants[bin].sides[0], cells[bin][0].values);
        moments_merge(&entrants[bin].sides[1], cells[bin][1].values);
    }
    struct comparison result = {.flagged = entrants[0].sides[1],
                                .others = entrants[0].sides[0],
                                .all = both_sides(&entrants[0])};
    if (result.flagged.count < COMPARE_MIN_EPISODES) {
        result.finding = FINDING_FEW_FLAGGED;
    } else if (result.others.count < COMPARE_MIN_EPISODES) {
        result.finding = FINDING_FEW_OTHERS;
    } else {
        struct scores scores = {0};
        for (int bin = 0; both_sides(&entrants[bin]).count > 0; bin++) {
            add_bin(&scores, cells[bin], &entrants[bin]);
        }
        result.finding = estimate(&result, &scores, z);
    }
    if (result.finding > FINDING_NO_DIFFERENCE) {
        result.difference = result.low = result.high = NAN;
    }
    return result;
}
