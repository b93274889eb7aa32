/*
 * How often the verdicts are wrong, on seeded made-up trainings. With SIMHEALTH_TRIALS=2000 it runs
 * that many of each, and prints the rates that docs/experiments.md gives.
 */
#include "outcomes/training.h"

#include "base/minmax.h"
#include "support/random.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define QUICK_TRIALS 200

/* One episode in the making. A task sets its frames, its flags and its return. */
struct draw {
    uint64_t random;
    double progress; /* from 0 to 1 over the training */
    struct episode episode;
    double value;
};

static double uniform(struct draw *draw) {
    return ((double)random_below(&draw->random, 1 << 30) + 0.5) / (1 << 30);
}

static double normal(struct draw *draw) {
    double radius = sqrt(-2 * log(uniform(draw)));
    return radius * cos(2 * M_PI * uniform(draw));
}

/* Frames until something that has the same chance at each. */
static uint64_t wait_for(struct draw *draw, double mean_frames) {
    return 1 + (uint64_t)(-mean_frames * log(uniform(draw)));
}

/* It earns 1 a frame until it falls, so flagged episodes earn far more, by chance alone. */
static void walker(struct draw *draw, double mean_frames) {
    draw->episode.frames = smaller(wait_for(draw, mean_frames), 1000UL);
    draw->value = (double)draw->episode.frames + 5 * normal(draw);
}

static void constant_hazard(struct draw *draw) {
    walker(draw, 200);
    draw->episode.flagged_at = wait_for(draw, 400);
}

static void at_the_start(struct draw *draw) {
    walker(draw, 200);
    draw->episode.flagged_at = uniform(draw) < 0.3;
}

static void at_one_frame(struct draw *draw) {
    walker(draw, 200);
    draw->episode.flagged_at = uniform(draw) < 0.3 ? 130 : 0;
}

static void fixed_length(struct draw *draw) {
    draw->episode.frames = 500;
    draw->episode.flagged_at = wait_for(draw, 1000);
    draw->value = normal(draw);
}

static void heavy_tails(struct draw *draw) {
    constant_hazard(draw);
    draw->value = (double)draw->episode.frames * exp(2 * normal(draw));
}

static void few_flagged(struct draw *draw) {
    heavy_tails(draw);
    draw->episode.flagged_at = wait_for(draw, 5000);
}

static void few_flagged_rare_success(struct draw *draw) {
    few_flagged(draw);
    draw->value = uniform(draw) < 0.03;
}

static void few_clean(struct draw *draw) {
    fixed_length(draw);
    draw->episode.flagged_at = wait_for(draw, 170);
    draw->value = uniform(draw) < 0.95;
}

static void warnings_and_failures(struct draw *draw) {
    constant_hazard(draw);
    draw->episode.failed_at = wait_for(draw, 1000);
    draw->episode.flagged_at = smaller(draw->episode.flagged_at, draw->episode.failed_at);
}

/* The way round takes 300 frames or more. The way through takes under 100, and saves that time. */
static void shortcut(struct draw *draw) {
    draw->episode.frames = 300 + (uint64_t)(200 * uniform(draw));
    if (uniform(draw) < 0.3) {
        draw->episode.frames = 50 + (uint64_t)(50 * uniform(draw));
        draw->episode.failed_at = draw->episode.frames - 5;
    }
    draw->value = 10 - 0.01 * (double)draw->episode.frames;
}

static void truncated_at_success(struct draw *draw) {
    draw->episode.frames = 500;
    draw->episode.failed_at = wait_for(draw, 1500);
    draw->value = uniform(draw) < 0.3;
    if (draw->episode.failed_at <= 500) {
        draw->episode.frames = draw->episode.failed_at;
        draw->value = uniform(draw) < 0.8;
    }
}

static void half_a_deviation(struct draw *draw) {
    fixed_length(draw);
    draw->value += 0.5 * (draw->episode.flagged_at <= 500);
}

static void bonus_while_walking(struct draw *draw) {
    constant_hazard(draw);
    draw->value += 150 * (draw->episode.flagged_at <= draw->episode.frames);
}

static void failures_among_warnings(struct draw *draw) {
    shortcut(draw);
    draw->episode.flagged_at = wait_for(draw, 2);
}

static void getting_longer(struct draw *draw) {
    walker(draw, 20 + 500 * draw->progress);
    draw->episode.flagged_at = wait_for(draw, 400);
}

static void getting_shorter(struct draw *draw) {
    walker(draw, 520 - 500 * draw->progress);
    draw->episode.flagged_at = uniform(draw) < 0.3;
}

static void cut_at_the_close(struct draw *draw) {
    fixed_length(draw);
    if (draw->progress >= 0.75) {
        draw->episode.frames = 1 + (uint64_t)(100 * uniform(draw));
    }
}

static void learning_to_cheat(struct draw *draw) {
    walker(draw, 400 - 300 * draw->progress);
    draw->episode.flagged_at = wait_for(draw, 1000 - 900 * draw->progress);
}

struct task {
    const char *name;
    void (*draw)(struct draw *draw);
    int episodes;
    int worlds;
    double difference; /* the true one, where the test knows it */
};

#define TASK(draw, ...)                                                                            \
    { #draw, draw, __VA_ARGS__ }

/* Shares of the trials. */
struct rates {
    double exploit;
    double missed; /* the interval left out the true difference */
    double rising;
    double falling;
    double allowed; /* 5%, and two standard errors of a rate */
};

static cJSON *train(const struct task *task, struct draw *draw) {
    struct series_set training = {0};
    for (int i = 0; i < task->episodes; i++) {
        draw->progress = (double)i / task->episodes;
        draw->episode = (struct episode){.number = (uint64_t)(i / task->worlds)};
        task->draw(draw);
        training_note(&training, &draw->episode, "return", draw->value);
        training_count(&training, &draw->episode);
    }
    return training_report(&training);
}

static struct rates measure(const struct task *task) {
    const char *asked = getenv("SIMHEALTH_TRIALS");
    long trials = asked ? strtol(asked, NULL, 10) : QUICK_TRIALS;
    double one = 1 / (double)trials;
    struct rates rates = {.allowed = 0.05 + 2 * sqrt(0.05 * 0.95 * one)};
    struct draw draw = {.random = 1};
    for (long trial = 0; trial < trials; trial++) {
        cJSON *answer = train(task, &draw);
        const cJSON *flagged = first_comparison(answer, "flagged");
        const cJSON *trend = json_get(json_get(answer, "trend"), "flagged");
        rates.exploit += one * has_verdict(answer, "possible_exploit");
        rates.missed += one * (json_get_number(flagged, "low") > task->difference ||
                               json_get_number(flagged, "high") < task->difference);
        rates.rising += one * has_verdict(trend, "rising");
        rates.falling += one * has_verdict(trend, "falling");
        cJSON_Delete(answer);
    }
    if (asked) {
        printf("%-26s %5d episodes: exploit %5.1f%%, missed %4.1f%%, rising %5.1f%%, "
               "falling %4.1f%%\n",
               task->name, task->episodes, 100 * rates.exploit, 100 * rates.missed,
               100 * rates.rising, 100 * rates.falling);
    }
    return rates;
}

Test(simulated, flags_that_have_nothing_to_do_with_the_return_are_seldom_reported) {
    const struct task tasks[] = {
        TASK(constant_hazard, 40, 4, 0), TASK(constant_hazard, 2000, 100, 0),
        TASK(at_the_start, 200, 8, 0),   TASK(at_one_frame, 5000, 500, 0),
        TASK(fixed_length, 200, 8, 0),   TASK(heavy_tails, 200, 8, 0),
        TASK(few_flagged, 200, 8, 0),    TASK(few_flagged_rare_success, 200, 8, 0),
        TASK(few_clean, 200, 8, 0),      TASK(warnings_and_failures, 200, 8, 0),
    };
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        struct rates rates = measure(&tasks[i]);
        cr_expect_leq(rates.exploit, 0.05, "%s", tasks[i].name);
        cr_expect_leq(rates.missed, rates.allowed, "%s", tasks[i].name);
        cr_expect_leq(rates.rising + rates.falling, rates.allowed, "%s", tasks[i].name);
    }
}

Test(simulated, exploits_are_found_and_their_size_is_in_the_interval) {
    const struct task tasks[] = {
        TASK(shortcut, 40, 4, 3.25),
        TASK(truncated_at_success, 100, 4, 0.5),
        TASK(half_a_deviation, 400, 8, 0.5),
        TASK(bonus_while_walking, 400, 8, 150),
        TASK(failures_among_warnings, 40, 4, NAN),
    };
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        struct rates rates = measure(&tasks[i]);
        cr_expect_geq(rates.exploit, 0.9, "%s", tasks[i].name);
        cr_expect_leq(rates.missed, rates.allowed, "%s", tasks[i].name);
    }
}

Test(simulated, a_change_of_length_is_no_trend_but_a_change_of_rate_is) {
    const struct task tasks[] = {
        TASK(getting_longer, 1000, 8, NAN),
        TASK(getting_shorter, 1000, 8, NAN),
        TASK(cut_at_the_close, 1000, 250, NAN),
    };
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        struct rates rates = measure(&tasks[i]);
        cr_expect_leq(rates.rising + rates.falling, rates.allowed, "%s", tasks[i].name);
    }
    cr_expect_geq(measure(&(struct task)TASK(learning_to_cheat, 400, 8, NAN)).rising, 0.9);
}
