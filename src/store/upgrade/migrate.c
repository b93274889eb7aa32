#include "store/upgrade/migrate.h"

#include "store/sqlite/file.h"

#include <stdio.h>

/* The first schema in which a world that was just reset shows its last episode. */
#define SHOWN_STATUS_VERSION 3

bool migrate(struct db *db, const char *const *steps, int count,
             const struct store_options *options, struct error *error) {
    int found = (int)db_integer(db, "PRAGMA user_version");
    db_exec(db, "BEGIN");
    /* Whatever an earlier start left unfinished comes before any further step. */
    convert_episodes(db, options);
    for (int version = found; version < count; version++) {
        /* The version is stored with the first batch, so an older release refuses the rest. */
        char stamp[96];
        snprintf(stamp, sizeof stamp, "PRAGMA application_id = %d; PRAGMA user_version = %d",
                 STORE_APPLICATION_ID, version + 1);
        db_exec(db, steps[version]);
        db_exec(db, stamp);
        convert_episodes(db, options);
        if (version + 1 == SHOWN_STATUS_VERSION) {
            convert_tallies(db);
        }
    }
    convert_samples(db, options);
    if (db_end(db, error)) {
        return true;
    }
    if (found == 0) {
        return error_context(error, "cannot set up its tables");
    }
    return error_context(error, "cannot upgrade it (nothing is lost, and the next start goes on)");
}
