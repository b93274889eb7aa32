/* A stored run's identity and running totals, which make its summary cost the same at any size. */
#pragma once

#include "store/internal.h"

/* A live run that has been silent for longer reads as stale. */
#define RUN_STALE_AFTER_US 30000000

struct run {
    int64_t key;
    char id[RUN_ID_SIZE];
    uint32_t worlds;
    enum run_state state;
    uint64_t seq;
    struct judge_totals totals;
    int64_t active_us;
    int64_t closed_us;
    enum status worst_status;
    uint32_t seen_flags;
    uint64_t world_counts[STATUS_COUNT];
    uint64_t episode_counts[STATUS_COUNT]; /* ended ones */
    uint64_t flag_counts[FLAG_COUNT];      /* episodes, ended or not */
    int64_t failure_world;                 /* of the first failure, or -1 */
    int64_t failure_episode;
    int64_t failure_id; /* 0 until that episode ends */
    uint64_t attachment_bytes;
};

/* These give false, and an empty run, if there is none. Only run_require makes that a failure. */
bool run_load(struct db *db, int64_t key, struct run *out);
bool run_find(struct db *db, const char *id, struct run *out);
bool run_require(struct db *db, const char *id_or_name, struct run *out);
void run_save(struct db *db, const struct run *run);

/* An index into run_state_names. */
int run_state_now(const struct run *run, int64_t now_us);
uint64_t run_ended_episodes(const struct run *run);
/* The caller frees it. */
struct policy *run_load_policy(struct db *db, int64_t key);

/* Of the tables `worlds` and `tallies`. */
static inline int64_t world_key(int64_t run, int64_t world) {
    return run * JUDGE_MAX_WORLDS + world;
}
