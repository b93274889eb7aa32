/* Saying that a list lacks episodes, of how many, and why. */
#include "api/views/views.h"

#include <inttypes.h>

static const struct {
    const char *name;
    const char *words;
} reasons[LOSS_REASON_COUNT] = {
    [LOST_TO_COUNT] = {"count", "left out of an even sample past keep-episodes or keep-failures"},
    [LOST_TO_SIZE] = {"size", "pruned to an even sample to stay within max-store"},
    [LOST_TO_AGE] = {"age", "pruned for being older than max-age"},
};

struct sample {
    struct kept_row kept;
    uint64_t episodes;
    uint64_t failed;
    bool is_in_fleet;
};

static struct sample sample_of_runs(struct view *view) {
    struct sample all = {0};
    for (size_t i = 0; i < view->runs.count; i++) {
        const struct run_row *run = &view->runs.rows[i];
        struct kept_row kept = view->ops->kept(view->snapshot, run);
        all.kept.episodes += kept.episodes;
        all.kept.failed += kept.failed;
        all.kept.reasons |= kept.reasons;
        all.is_in_fleet = *run->host;
        all.episodes += run_ended_episodes(run);
        all.failed += run->episode_counts[STATUS_INVALID];
    }
    return all;
}

static void put_words(struct buf *out, const struct sample *sample) {
    buf_printf(out, "%" PRIu64 " of %" PRIu64 " ended episodes are kept", sample->kept.episodes,
               sample->episodes);
    if (sample->failed) {
        buf_printf(out, ", with %" PRIu64 " of the %" PRIu64 " that failed", sample->kept.failed,
                   sample->failed);
    }
    const char *lead = "; the rest were ";
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        if (sample->kept.reasons & 1U << reason) {
            buf_printf(out, "%s%s", lead, reasons[reason].words);
            lead = ", or ";
        }
    }
    if (!sample->kept.reasons && sample->is_in_fleet) {
        buf_puts(out, "; the rest have yet to be shipped, or were lost on their host");
    } else if (!sample->kept.reasons) {
        buf_printf(out, "%spruned by an earlier release, or lost", lead);
    }
}

void put_sample(struct view *view, bool only_failures) {
    struct buf *out = view->out;
    struct sample sample = sample_of_runs(view);
    bool is_whole = sample.kept.episodes >= sample.episodes;
    if (only_failures) {
        is_whole = sample.kept.failed >= sample.failed;
    }
    if (is_whole) {
        json_put_null(out, "sample");
        return;
    }
    json_begin_object(out, "sample");
    json_put_integer(out, "episodes", (int64_t)sample.episodes);
    json_put_integer(out, "kept", (int64_t)sample.kept.episodes);
    json_put_integer(out, "failed", (int64_t)sample.failed);
    json_put_integer(out, "failed_kept", (int64_t)sample.kept.failed);
    json_begin_array(out, "reasons");
    for (int reason = 0; reason < LOSS_REASON_COUNT; reason++) {
        if (sample.kept.reasons & 1U << reason) {
            json_put_string(out, NULL, reasons[reason].name);
        }
    }
    json_end_array(out);
    struct buf words = {0};
    put_words(&words, &sample);
    json_put_string(out, "summary", buf_text(&words));
    out->failed |= words.failed;
    buf_free(&words);
    json_end_object(out);
}

void fail_as_not_kept(struct view *view, uint32_t world, int64_t episode) {
    struct sample sample = sample_of_runs(view);
    struct buf why = {0};
    if (sample.kept.episodes < sample.episodes) {
        buf_puts(&why, "was not kept, or was pruned: ");
        put_words(&why, &sample);
    } else {
        buf_puts(&why, "was lost in a gap, so it was never stored");
    }
    view_fail(view, ERROR_NOT_FOUND, "episode %" PRId64 " of world %" PRIu32 " of run \"%s\" %s",
              episode, world, view->run.id, buf_text(&why));
    buf_free(&why);
}
