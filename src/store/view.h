/* A stored run with all it takes to write its Worlds. Failures show in `db`. */
#pragma once

#include "store/run.h"

struct view {
    struct db *db;
    struct run run;
    struct policy *policy;
    struct world_names names;
};

/* A view that opened must be closed, and must not move. */
bool view_open(struct view *view, struct db *db, const char *id_or_name);
bool view_open_run(struct view *view, struct db *db, const struct run *run);
void view_close(struct view *view);

bool view_require_world(struct view *view, int64_t world);
/* The caller frees these. A world that never had a frame is NULL. */
struct world *view_decode(struct view *view, struct cursor state);
struct world *view_current_world(struct view *view, int64_t world);
