/*
 * Frames that a sender has made itself, to which the poses of its parts add the sweep and the clip.
 * The collector's model has a geom for each of the sender's parts, in order. Threads and errors are
 * as in collect.h.
 */
#pragma once

#include "collect/collect.h"

struct own_frame {
    simhealth_frame_data data;
    const simhealth_reading *readings;
    size_t reading_count;
    /* As in data_arrays: a row for each part, and optionally a world axis. */
    struct array geom_xpos;
    struct array geom_xquat;
};

/*
 * As simhealth_frame_with_readings. The motion since the world's last frame is taken as direct, and
 * a pose that is not finite is DIVERGED.
 */
bool collect_own_frame(struct collector *collector, const struct own_frame *frame,
                       simhealth_verdict *verdict, struct error *error);
