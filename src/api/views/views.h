/*
 * Every view, by the file that holds it. To add a route, write a view_writer, declare it here, and
 * give it a row in api/routes.c. Any thread may call these, and they block on the store.
 */
#pragma once

#include "api/views/view.h"

/* runs.c */
view_writer view_runs, view_groups, view_summary, view_tags;
/* worlds.c */
view_writer view_worlds, view_grid;
/* episodes.c: their list, and three ways to look at one, ended or not. */
view_writer view_episodes, view_world, view_timeline, view_incident;
/* Each in the file of its name. */
view_writer view_open_episodes, view_pairs, view_causes, view_trend, view_outcomes;
view_writer view_compare, view_events, view_hosts;

/* trend.c: the episodes of `runs` that ran to their end, as an earlier and a later half. */
void count_trend_halves(struct view *view, struct totals_count halves[2]);

/* sample.c: writes "sample" for `runs`. It is null if all episodes, or all failures, are kept. */
void put_sample(struct view *view, bool only_failures);
/* Fails with ERROR_NOT_FOUND, and says why `run` no longer has an episode that has ended. */
void fail_as_not_kept(struct view *view, uint32_t world, int64_t episode);

/* hosts.c: by whether a host is silent. */
extern const char *const host_state_names[2];
/* Writes "full_id". */
void put_full_id(struct buf *out, const struct run_row *run);
/* These write "host" for a run, and "hosts" for some. Only a fleet's runs have one. */
void put_host(struct buf *out, const struct run_row *run);
void put_hosts(struct buf *out, struct run_list runs);

/* findings.c: writes "findings" for the view's runs. */
void put_findings(struct view *view, bool is_group);

/* clips.c: writes "clips" for that episode of the query's world, unless it has none. */
void put_clips(struct view *view, uint64_t episode);
/* Appends the query's clip as glTF. Errors are ERROR_NOT_FOUND and ERROR_BAD_CLIP. */
bool clip_find_glb(struct store *store, const struct query *query, struct buf *out,
                   struct error *error);

/* attachments.c: by enum attachment_state. */
extern const char *const attachment_state_names[];
/* Writes "attachments" for that episode of the query's world. */
void put_attachments(struct view *view, uint64_t episode);
/* By the query's run, world, episode and name. Unless it is stored, that is ERROR_NOT_FOUND. */
bool attachment_find(struct store *store, const struct query *query, struct attachment_row *out,
                     struct error *error);

/* events.c: a reader's place in the event log. */
struct follower {
    int64_t run_key; /* or STORE_ANY */
    int64_t last_id;
};

/* Starts after the query's cursor, or at the present. An unknown run is ERROR_NOT_FOUND. */
bool follower_start(struct follower *follower, struct store *store, const struct query *query,
                    struct error *error);
/* Appends the next few events, if there are any, as server-sent events. */
bool follower_put_events(struct follower *follower, struct store *store, struct buf *out,
                         struct error *error);
