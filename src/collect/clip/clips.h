/*
 * Attaches a clip to each failure, and to a run's first episode with each DEGRADED flag. A healthy
 * step must cost nothing, so poses are worked out from the states when a clip is wanted, and
 * contacts are kept only of steps that warn and of a sample. Threads are as in collect.h. Errors
 * are only logged.
 */
#pragma once

#include "collect/collect.h"
#include "collect/frame/snapshot.h"
#include "collect/stepping/state_ring.h"
#include "health/flag.h"

/* What a world remembers of its episode. Starts as {0}. */
struct clip_memory {
    struct state_ring contacts; /* each entry's state is a struct logged_contacts */
    struct state_ring trail;    /* an instance's sampled states, which reach back seconds */
    uint64_t shapes_hash;       /* of what the episode's clips share, or 0 */
    uint64_t meshes_hash;
    uint32_t degraded_attachments;
};

struct clip_writer;

/* The collector's part. Starts as {0}, which makes no clips. */
struct clips {
    bool is_on;
    uint32_t due;         /* the flags whose clips clips_attach is to make; see CLIP_OF_FAILURE */
    uint32_t shown;       /* the DEGRADED flags that have had theirs */
    uint64_t sample_mask; /* an instance's frame is sampled if its number has none of these bits */
    collect_history_fetcher *fetch_history; /* or NULL */
    void *history_context;
    struct clip_writer *writer; /* NULL until the first clip */
};

/* Stands in `due` for the failure, whichever flag that has. */
#define CLIP_OF_FAILURE FLAG_BIT(FLAG_PEN_FAIL)

void clips_start(struct clips *clips, double dt_s);
void clips_free(struct clips *clips);

/* Whether clips_note_frame has anything to do. `frame` counts from 0. */
static inline bool clips_want_frame(const struct clips *clips, const simhealth_verdict *verdict,
                                    uint32_t seen_before, uint64_t frame) {
    return clips->is_on && ((verdict->flags & FLAGS_FOR_ONE_CHECK) || verdict->just_failed ||
                            verdict->seen_flags != seen_before || !(frame & clips->sample_mask));
}

/*
 * Call it straight after a frame is judged, with the collector's contacts still those of the frame.
 * `snapshot` is NULL if the step was lost. In a pool it also attaches what is due.
 */
void clips_note_frame(struct collector *collector, uint32_t index, const struct data_arrays *data,
                      const struct snapshot *snapshot, double t_s, uint32_t seen_before);
/*
 * For an instance, if any is `due`, before the engine's data changes. `bulk_stamp` is the same for
 * as long as the model's meshes and heights are, or 0 if that is not known.
 */
void clips_attach(struct collector *collector, uint32_t index, uint64_t bulk_stamp);

/* At the end of an episode. */
void clip_memory_clear(struct clip_memory *memory);
/* Leaves it as {0}. */
void clip_memory_free(struct clip_memory *memory);
