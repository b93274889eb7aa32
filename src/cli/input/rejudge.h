/*
 * Rewrites a recording, in either encoding, as the binary stream of a new run under another policy.
 * What only the recorded policy could use is left out, and what the new one lacks becomes the run's
 * findings. For one thread.
 */
#pragma once

#include "base/table.h"
#include "cli/input/lacks.h"
#include "wire/message.h"

struct rejudge {
    /* The outcome */
    struct findings lacking; /* once the stream is finished */
    uint64_t episodes;
    uint64_t invalid_episodes;
    uint64_t recorded_invalid_episodes;
    struct lacks lacks;

    /* The rest is rejudge.c's own */
    cJSON *policy;
    struct judge *judge;
    struct judge_effects recorded_effects; /* for the judge that follows the recorded policy */
    uint64_t recorded_frames;
    struct table frozen; /* 1 for each world whose latest frame froze it */
    bool is_finished;
};

/*
 * `text` and `profile` are as for policy_from_text. The struct must then stay in place. Call
 * rejudge_free either way.
 */
bool rejudge_init(struct rejudge *rejudge, const char *text, const char *profile,
                  struct error *error);
void rejudge_free(struct rejudge *rejudge);

/*
 * Makes the recorded `open` that of the new run. `recorded` is borrowed. It must have the
 * `recorded_effects`, and be given each message before rejudge_put is.
 */
bool rejudge_open(struct rejudge *rejudge, const struct judge *recorded, struct wire_open *open,
                  struct error *error);
/* Appends what stands for any later message. A question is still one question. */
bool rejudge_put(struct rejudge *rejudge, const struct wire_message *message, struct buf *out,
                 struct error *error);
/* Appends the findings, unless a `close` has done so. */
bool rejudge_finish(struct rejudge *rejudge, struct buf *out, struct error *error);
