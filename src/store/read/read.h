/*
 * SQLite's answers to the reads in reader.h, which describes each as a member of struct store_ops
 * and says who owns the rows. store.c puts them in that table.
 */
#pragma once

#include "store/sqlite_store.h"

/* snapshots.c */
struct snapshot *snapshot_begin(struct store *interface, enum reader_for purpose);
bool snapshot_end(struct snapshot *snapshot, struct error *error);
const char *read_identity(struct snapshot *snapshot);

/* run_lists.c */
void read_runs(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
               void (*visit)(void *, const struct run_row *));
void read_groups(struct snapshot *snapshot, const struct run_filter *filter, struct scan *scan,
                 void (*visit)(void *, const struct group_row *));

/* runs.c */
void read_members(struct snapshot *snapshot, const struct group_row *group, void *context,
                  void (*visit)(void *, const struct run_row *));
void read_census(struct snapshot *snapshot, struct store_census *out);
bool read_run(struct snapshot *snapshot, const char *id_or_name, struct run_row *out);
bool read_group(struct snapshot *snapshot, const char *id_or_name, struct group_row *out);
bool read_opening(struct snapshot *snapshot, const struct run_row *run, struct opening_row *out);
bool read_pin(struct snapshot *snapshot, const struct run_row *run, const char **note);
const char *read_tag(struct snapshot *snapshot, const struct run_row *run, const char *key);
void read_tags(struct snapshot *snapshot, const struct run_row *run, void *context,
               void (*visit)(void *, const char *, const char *));
void read_tag_keys(struct snapshot *snapshot, struct scan *scan,
                   void (*visit)(void *, const char *, int64_t));
const char *read_part_name(struct snapshot *snapshot, const struct run_row *run, uint32_t part);
struct findings read_findings(struct snapshot *snapshot, const struct run_row *run);
void read_trend(struct snapshot *snapshot, const struct run_row *run, struct trend *out);
void read_series(struct snapshot *snapshot, const struct run_row *run, void *context,
                 void (*visit)(void *, const struct series_row *));

/* pairs.c */
struct buf read_pairs(struct snapshot *snapshot, struct run_list runs, uint64_t *episodes);

/* causes.c */
void read_causes(struct snapshot *snapshot, const struct run_row *run, void *context,
                 void (*visit)(void *, const struct cause_row *));

/* worlds.c */
void read_tallies(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                  struct tally_block *out);
struct world *read_world(struct snapshot *snapshot, const struct run_row *run, uint32_t world);
/* Not in the table: the world in a stored state, for the caller to free. NULL after an error. */
struct world *decode_state(struct db *db, struct cursor state);

/* episodes.c */
struct world *read_first_failure(struct snapshot *snapshot, const struct run_row *run);
bool read_episode_by_number(struct snapshot *snapshot, const struct run_row *run, uint32_t world,
                            int64_t number, struct episode_row *out);
void read_episodes(struct snapshot *snapshot, struct run_list runs,
                   const struct episode_filter *filter, struct scan *scan,
                   void (*visit)(void *, const struct episode_row *));
struct kept_row read_kept(struct snapshot *snapshot, const struct run_row *run);
/* Not in the table: the id of a world's ended episode, or 0 if it is not stored. */
int64_t find_episode_id(struct db *db, int64_t run, uint32_t world, int64_t number);

/* events.c */
void read_events(struct snapshot *snapshot, int64_t run_key, struct scan *scan,
                 void (*visit)(void *, const struct event_row *));
int64_t read_last_event(struct snapshot *snapshot);

/* attachments.c */
void read_attachments(struct snapshot *snapshot, const struct run_row *run, int64_t world,
                      int64_t episode, void *context,
                      void (*visit)(void *, const struct attachment_row *));
struct cursor read_content(struct snapshot *snapshot, int64_t content, uint64_t offset);
