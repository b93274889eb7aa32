/* Pinning, unpinning and deleting a fleet's run. None of it reaches the run's host. */
#include "fleet/read/read.h"

#include <assert.h>

static void check_role(struct pg *pg) {
    if (!pg_integer(pg, "SELECT has_table_privilege('runs', 'UPDATE') AND NOT pg_is_in_recovery()"
                        " AND NOT current_setting('default_transaction_read_only')::boolean")) {
        pg_fail(pg, ERROR_FORBIDDEN,
                "this view may only read the fleet's database, since its role cannot write or it "
                "is on a standby; ask a view whose role can");
    }
}

static void check_only_one_is_meant(struct pg *pg, const struct run_row *run, const char *named) {
    const char *all = pg_text(pg,
                              "SELECT string_agg(" FULL_ID ", ', ' ORDER BY key) FROM runs r"
                              " WHERE key = $2 OR" ANSWERS_TO_1 "HAVING count(*) > 1",
                              PG_TEXT(named), PG_INT(run->key));
    if (all) {
        pg_fail(pg, ERROR_BAD_PARAMETER, "\"%s\" could mean more than one run; give one of %s",
                named, all);
    }
}

void fleet_check_change(struct snapshot *snapshot, const struct run_row *run, const char *named,
                        enum run_action action) {
    struct pg *pg = pg_of(snapshot);
    check_only_one_is_meant(pg, run, named);
    if (action == ACTION_CLOSE) {
        pg_fail(pg, ERROR_FORBIDDEN,
                "a fleet's view cannot close run \"%s\"; ask the daemon on its host, %s", run->id,
                run->host);
    }
    check_role(pg);
}

bool fleet_change_run(struct store *store, const struct run_row *run,
                      const struct run_change *change, struct error *error) {
    static const char *const names[] = {
        [ACTION_DELETE] = "delete", [ACTION_PIN] = "pin", [ACTION_UNPIN] = "unpin"};
    assert(change->action < COUNT_OF(names));
    struct snapshot *snapshot = fleet_begin_change(store);
    const char *outcome =
        pg_text(pg_of(snapshot), "SELECT change_run($1, $2, $3, $4)", PG_INT(run->key),
                PG_TEXT(names[change->action]), PG_TEXT(change->by), PG_TEXT(change->note));
    if (outcome && strcmp(outcome, "pinned") == 0) {
        run_refuse_pinned(run->id, snapshot->error);
    } else if (outcome && strcmp(outcome, "connected") == 0) {
        run_refuse_connected(run->id, snapshot->error);
    } else if (outcome) {
        error_set(snapshot->error, ERROR_NOT_FOUND, "run \"%s\" has just been deleted", run->id);
    }
    return fleet_end(snapshot, error);
}
