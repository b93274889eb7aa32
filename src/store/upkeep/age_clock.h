/*
 * The clock that ages are measured on: the wall clock without its jumps. Each jump begins an era,
 * which is stored with the ids that it begins after and with how far the wall clock is then ahead.
 * A row's id so tells how to read its time. A long stop cannot be told from a jump, and counts as
 * one, since keeping history too long does less harm. For the writer thread.
 */
#pragma once

#include "store/sqlite_store.h"

/* Starts as {0}. It has what age_clock_read last saw. */
struct age_clock {
    int64_t wall_us;
    int64_t monotonic_ns;
    int64_t since_boot_us; /* unlike the monotonic clock, this goes on while the machine sleeps */
    int64_t offset_us;
    int64_t last_episode;
    int64_t last_event;
    int64_t save_due_ns; /* 0 before the first reading */
};

/* Reads the wall clock, in a transaction of its own. Call it after each commit, and when due. */
bool age_clock_read(struct age_clock *clock, struct sqlite_store *store, struct error *error);
/* How long before that reading the episode with this id ended, given its stored time. */
int64_t age_of_episode_us(const struct age_clock *clock, struct db *db, int64_t id, int64_t at_us);
/* The same, for a time that was stored no later than the event with this id. */
int64_t age_of_event_us(const struct age_clock *clock, struct db *db, int64_t id, int64_t at_us);
