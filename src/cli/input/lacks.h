/*
 * What a recording lacks that another policy needs. A sender leaves out whatever cannot matter to
 * its own policy, so some of it follows from the two policies, and some shows only in the frames.
 * For one thread.
 */
#pragma once

#include "health/findings.h"
#include "health/judge.h"

/* Starts as {0}, with the two judges set. They are borrowed. */
struct lacks {
    const struct judge *recorded;
    const struct judge *chosen;
    uint64_t without_thickness; /* these three count contacts */
    uint64_t without_normal;
    uint64_t without_speed;
    uint64_t fits_read; /* a bit for each fit of the chosen policy */
    uint64_t quiet_steps;
    uint64_t lost_frames;
    uint64_t frozen_episodes;
};

/* For a frame that the chosen judge has accepted. */
void lacks_note_frame(struct lacks *lacks, const struct frame *frame);
/* Adds a finding for each thing that is lacking, which `a` names. False if memory is short. */
bool lacks_list(const struct lacks *lacks, struct findings *out);
