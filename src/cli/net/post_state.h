/*
 * What `events --post` remembers from one start to the next: how far it has read, and which kinds
 * of failure it has posted. It is a small file of JSON, for the main thread.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Starts as {0}. */
struct post_state {
    struct buf path;
    double cursor;     /* the last event that was dealt with; NaN at the first start */
    struct buf posted; /* a uint64_t hash for each run and kind, oldest first */
};

/* Without a `path`, the file is in the user's state folder, and named after `purpose`. */
bool post_state_load(struct post_state *state, const char *path, const char *purpose,
                     struct error *error);
/* Replaces the file whole, so that a kill leaves the old one or the new. */
bool post_state_save(const struct post_state *state, struct error *error);
void post_state_free(struct post_state *state);

bool post_state_has(const struct post_state *state, uint64_t kind);
/* Past 20,000 kinds, the oldest is forgotten. */
void post_state_add(struct post_state *state, uint64_t kind);
