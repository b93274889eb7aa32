/* A real store in a scratch folder, fed by real judges as the daemon feeds it. */
#pragma once

#include "api/views/views.h"
#include "store/disk.h"
#include "store/store.h"

#include <criterion/criterion.h>
#include <semaphore.h>

struct rig {
    char folder[128];
    char path[160];
    struct store_options options;
    struct store *store;
    struct store_batch *batch;
    sem_t committed;
    struct error outcome;
    _Atomic int warnings;
};

struct sender {
    struct rig *rig;
    struct store_journal *journal;
    struct judge *judge;
    struct store_progress progress;
    bool lends;
};

/* rig_init leaves the options to be changed before rig_open. */
void rig_init(struct rig *rig);
void rig_open(struct rig *rig);
void rig_start(struct rig *rig);
void rig_close(struct rig *rig);
void rig_remove(struct rig *rig);
/* Submits the batch, and empties it if that succeeds. */
bool rig_try_commit(struct rig *rig);

/* The caller frees the answer with cJSON_Delete. */
cJSON *rig_ask(struct rig *rig, view_writer *question, const struct query *query);
bool rig_try_delete(struct rig *rig, const char *run, struct error *error);
double rig_run_number(struct rig *rig, const char *run, const char *key);
struct query query_for(const char *run);
/* The first column of the first row, through a connection of its own. */
int64_t rig_sql(struct rig *rig, const char *sql);
/* Waits until the SQL gives something other than 0. */
void rig_await(struct rig *rig, const char *sql);
/* Passes SQLite's own check, and gives a hash of all history but connects and disconnects. */
uint64_t rig_fingerprint(struct rig *rig);

/* Opens the run, or resumes it. Its parts are "floor", "a" and "b". */
void sender_open(struct sender *sender, struct rig *rig, const char *id, uint32_t worlds);
void sender_frame(struct sender *sender, uint32_t world, double t_s, uint32_t part, double depth_m);
void sender_reset(struct sender *sender, uint32_t world);
/* One whole episode that ends with this worst status. */
void sender_episode(struct sender *sender, uint32_t world, enum status status);
/* Adds to the rig's batch; sender_commit also commits that. */
void sender_add(struct sender *sender);
void sender_commit(struct sender *sender);
/* Commits the state, and frees the sender. */
void sender_end(struct sender *sender, enum run_state state);
void sender_free(struct sender *sender);
