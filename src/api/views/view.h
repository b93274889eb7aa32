/*
 * A view turns a store's rows into an answer, all from one snapshot; proto/openapi.yaml describes
 * the answers. This is what views share. A struct view lives on the stack of the thread that
 * answers, and must not move. Errors go into the snapshot, so a view may just return after one.
 */
#pragma once

#include "api/views/query.h"
#include "base/minmax.h"

struct view {
    const struct store_ops *ops;
    struct snapshot *snapshot;
    const struct query *query;
    struct buf *out;
    struct run_list runs;     /* after view_find_runs: those that the answer is about */
    struct buf group_runs;    /* holds them, for a group */
    struct run_row run;       /* after view_find_run; among several, the one being written */
    struct policy *policy;    /* after view_load_names; view_end frees it */
    struct buf policy_text;   /* likewise */
    struct world_names names; /* likewise */
    struct scan page;         /* from the query; its context is the view */
};

/* Writes members into an object that has been begun in `view->out`. */
typedef void view_writer(struct view *view);

/* Takes a snapshot, which may mean waiting. `out` may be NULL if nothing will be written. */
void view_begin(struct view *view, struct store *store, enum reader_for purpose,
                const struct query *query, struct buf *out);
/* Gives the snapshot back. After a failure, what was written must be thrown away. */
bool view_end(struct view *view, struct error *error);
/* As error_set, unless there is an earlier error. */
#define view_fail(view, ...) error_set_first((view)->snapshot->error, __VA_ARGS__)

/* Sets `run` to the query's, or fails with ERROR_NOT_FOUND. */
bool view_find_run(struct view *view);
/* The same for the query's group. */
bool view_find_group(struct view *view, struct group_row *out);
/* Sets `runs` to the group's. */
bool view_load_group(struct view *view, const struct group_row *group);
/* Sets `runs` to the query's group or run. It also fails if none has the world that it names. */
bool view_find_runs(struct view *view);
/* Sets `policy` and `names` to those of `run`. Writing a World needs them. */
bool view_load_names(struct view *view);
/* Both of those, for a route that has a run. */
bool view_open_run(struct view *view);
/* The query's filters on runs. It points into the query. */
struct run_filter view_run_filter(const struct view *view);

/* Ends the object of a row in a list, and ends the page too if that has grown too large. */
void view_end_row(struct view *view);
/* Ends the list's array, and writes "next_cursor". */
void view_end_page(struct view *view);
/* For qsort: -1, 0 or 1. Each argument is evaluated twice. */
#define compare_numbers(a, b) (((a) > (b)) - ((a) < (b)))
/* Writes a time as RFC 3339. */
void put_time(struct buf *out, const char *key, int64_t wall_us);
/* Writes "warning", or null for no text, and frees `text`. Each sentence ends with a space. */
void put_warning_text(struct buf *out, struct buf *text);
