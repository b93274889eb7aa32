#include "outcomes/training.h"

static struct clean_spell spell_until(uint64_t frame, const struct episode *episode) {
    if (frame == 0 || frame > episode->frames) {
        return (struct clean_spell){episode->frames, false};
    }
    return (struct clean_spell){frame, true};
}

static void add(struct series *series, const struct episode *episode, double value) {
    struct clean_spell spells[] = {spell_until(episode->flagged_at, episode),
                                   spell_until(episode->failed_at, episode)};
    if (!spells[SPLIT_FLAGGED].flagged) {
        spells[SPLIT_FLAGGED] = spells[SPLIT_FAILED];
    }
    if (series) {
        totals_add(&series->totals, spells, value);
    }
}

void training_count(struct series_set *training, const struct episode *episode) {
    add(series_get(training, "", period_of(episode->number)), episode, 0);
}

void training_note(struct series_set *training, const struct episode *episode, const char *name,
                   double value) {
    add(series_get(training, name, NO_PERIOD), episode, value);
}

cJSON *training_report(struct series_set *training) {
    struct report report = {0};
    struct buf bytes = {0};
    SERIES_FOREACH(series, training) {
        buf_clear(&bytes);
        totals_encode(&series->totals, &bytes);
        report_add(&report, &(struct series_row){.name = series->name,
                                                 .period = series->period,
                                                 .totals = {.at = bytes.data, .left = bytes.size}});
    }
    buf_clear(&bytes);
    json_begin_object(&bytes, NULL);
    report_put_json(&report, &bytes);
    json_end_object(&bytes);
    struct error error;
    cJSON *answer = json_parse((const char *)bytes.data, bytes.size, &error);
    if (!answer || report.damaged) {
        cr_assert_fail("%s", buf_text(&bytes));
    }
    buf_free(&bytes);
    report_free(&report);
    series_set_free(training);
    return answer;
}

const cJSON *first_comparison(const cJSON *answer, const char *split) {
    return json_get(json_get(answer, "outcomes")->child, split);
}

bool has_verdict(const cJSON *object, const char *verdict) {
    return strcmp(json_get_string(object, "verdict"), verdict) == 0;
}
