/* What the report says in plain cases, and where it must say that it cannot tell. */
#include "outcomes/training.h"

#include <math.h>
#include <stdio.h>

static const struct episode clean = {.frames = 100};
static const struct episode warned = {.frames = 100, .flagged_at = 50};
static const struct episode failed = {.frames = 100, .failed_at = 50};

/* Values alternate 1 above and below `mean`. */
static void note_many(struct series_set *training, const struct episode *episode, int count,
                      const char *name, double mean) {
    for (int i = 0; i < count; i++) {
        training_note(training, episode, name, mean + (i % 2 ? 1 : -1));
    }
}

static void expect_headline(struct series_set *training, const char *verdict, const char *words) {
    cJSON *answer = training_report(training);
    const char *summary = json_get_string(answer, "summary");
    cr_expect(has_verdict(answer, verdict) && strstr(summary, words), "%s", summary);
    cJSON_Delete(answer);
}

Test(report, with_one_length_the_difference_is_that_of_the_means) {
    /* The offset is far past what sums of squares could bear. */
    for (int far = 0; far < 2; far++) {
        struct series_set training = {0};
        note_many(&training, &clean, 20, "return", far * 1e8 + 2);
        note_many(&training, &warned, 80, "return", far * 1e8 + 5);
        cJSON *answer = training_report(&training);
        const cJSON *flagged = first_comparison(answer, "flagged");
        cr_assert(has_verdict(answer, "possible_exploit") && has_verdict(flagged, "higher"));
        cr_assert_float_eq(json_get_number(flagged, "difference"), 3, 1e-6);
        cr_assert_float_eq(json_get_number(flagged, "other_mean"), far * 1e8 + 2, 1e-6);
        cr_assert_eq(json_get_number(flagged, "episodes"), 80);
        cr_assert(json_get_number(flagged, "low") > 2 && json_get_number(flagged, "high") < 4);
        cr_assert(strstr(json_get_string(answer, "summary"), "association"));
        cJSON_Delete(answer);
    }
}

Test(report, it_does_not_matter_which_flagged_episodes_were_flagged_soonest) {
    struct series_set training = {0};
    note_many(&training, &(struct episode){.frames = 100, .flagged_at = 5}, 100, "return", 10);
    note_many(&training, &(struct episode){.frames = 100, .flagged_at = 90}, 100, "return", 0);
    note_many(&training, &clean, 100, "return", 5);
    cJSON *answer = training_report(&training);
    cr_assert_float_eq(json_get_number(first_comparison(answer, "flagged"), "difference"), 0, 1e-9);
    cr_assert(has_verdict(answer, "no_sign"));
    cJSON_Delete(answer);
}

Test(report, it_says_why_it_cannot_tell) {
    struct series_set training = {0};
    expect_headline(&training, "cannot_tell", "no ended episode has a return or a success");

    note_many(&training, &warned, 20, "return", 0);
    expect_headline(&training, "cannot_tell", "Every episode was flagged");

    note_many(&training, &clean, 20, "return", 0);
    note_many(&training, &failed, 4, "return", 100);
    expect_headline(&training, "cannot_tell", "4 of 24 episodes were flagged");

    note_many(&training, &(struct episode){.frames = 10}, 20, "return", 0);
    note_many(&training, &warned, 20, "return", 100);
    expect_headline(&training, "cannot_tell", "Too few other episodes ran long enough");

    note_many(&training, &clean, 20, "return", -1e300);
    note_many(&training, &warned, 20, "return", 1e300);
    expect_headline(&training, "cannot_tell", "too large");

    note_many(&training, &clean, 20, "return", 0);
    note_many(&training, &warned, 20, "return", 0.72);
    expect_headline(&training, "cannot_tell", "the sign of it is weak");
}

Test(report, no_sign) {
    struct series_set training = {0};
    note_many(&training, &clean, 3, "success", 0);
    expect_headline(&training, "no_sign", "No episode was flagged");

    note_many(&training, &clean, 20, "return", 5);
    note_many(&training, &warned, 20, "return", 0);
    note_many(&training, &failed, 1, "return", 0);
    expect_headline(&training, "no_sign", "1 of 41 episodes was INVALID");

    for (uint64_t i = 1; i < 1000; i++) {
        training_note(&training, &(struct episode){.frames = 700, .flagged_at = i}, "return", 0.1);
    }
    expect_headline(&training, "no_sign", "the difference is 0 (95% interval 0 to 0)");
}

Test(report, other_names_are_bounded_and_decide_nothing) {
    struct series_set training = {0};
    for (int i = 0; i < 2 * OUTCOME_SET_NAMES; i++) {
        char name[16];
        snprintf(name, sizeof name, "a%d", i);
        note_many(&training, &clean, 20, name, 0);
        note_many(&training, &warned, 20, name, 9);
    }
    note_many(&training, &clean, 20, "success", 0);
    note_many(&training, &warned, 20, "success", 0);
    cJSON *answer = training_report(&training);
    const cJSON *outcomes = json_get(answer, "outcomes");
    cr_assert(has_verdict(answer, "no_sign"));
    cr_assert_eq(cJSON_GetArraySize(outcomes), OUTCOME_SET_NAMES + 1);
    cr_assert_str_eq(json_get_string(outcomes->child, "name"), "success");
    cr_assert(has_verdict(json_get(outcomes->child->next, "flagged"), "higher"));
    cJSON_Delete(answer);
}

Test(report, damaged_totals_are_noticed) {
    static struct totals totals;
    static const uint8_t cut_short[] = {0, 1, 0};
    static const uint8_t no_such_cell[] = {0x80, 0x08, 1, 0, 0, 0, 0, 0, 0, 0, 0};
    cr_assert_not(totals_merge(&totals, (struct cursor){cut_short, sizeof cut_short, false}, 0));
    cr_assert_not(
        totals_merge(&totals, (struct cursor){no_such_cell, sizeof no_such_cell, false}, 0));
}
