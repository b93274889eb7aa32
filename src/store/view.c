#include "store/view.h"

#include <inttypes.h>

static const char *part_name(void *context, uint32_t index) {
    struct view *view = context;
    struct rows row = db_query(view->db, "SELECT name FROM parts WHERE run = ? AND number = ?",
                               DB_INT(view->run.key), DB_INT(index));
    return rows_next(row) ? rows_text(row, 0) : NULL;
}

bool view_open_run(struct view *view, struct db *db, const struct run *run) {
    struct policy *policy = run_load_policy(db, run->key);
    *view = (struct view){db, *run, policy, {policy, part_name, view}};
    return policy != NULL;
}

bool view_open(struct view *view, struct db *db, const char *id_or_name) {
    struct run run;
    return run_require(db, id_or_name, &run) && view_open_run(view, db, &run);
}

void view_close(struct view *view) {
    policy_free(view->policy);
}

bool view_require_world(struct view *view, int64_t world) {
    return world < view->run.worlds ||
           db_fail(view->db, ERROR_NOT_FOUND,
                   "run \"%s\" has no world %" PRId64 ": its worlds are 0 to %" PRIu32,
                   view->run.id, world, view->run.worlds - 1);
}

struct world *view_decode(struct view *view, struct cursor state) {
    struct error error;
    struct world *world = world_decode(state.at, state.left, &error);
    if (!world) {
        db_fail_with(view->db, &error);
    }
    return world;
}

struct world *view_current_world(struct view *view, int64_t world) {
    struct rows row = db_query(view->db, "SELECT state FROM worlds WHERE key = ?",
                               DB_INT(world_key(view->run.key, world)));
    return rows_next(row) ? view_decode(view, rows_blob(row, 0)) : NULL;
}
