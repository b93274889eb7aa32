#include "fleet/migrate.h"

#include <inttypes.h>

/* A step may rewrite a large table. */
#define STEP_TIMEOUT_MS (3600 * 1000L)

/*
 * The server gets a whole step at once, so no lock waits on the network. The advisory lock's number
 * is "simh" in ASCII. Whoever waited for it finds the step's number taken, and fails at once. A
 * step waits only briefly for a table, since every other host would queue up behind it.
 */
static const char step_format[] =
    "BEGIN; SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(1936289128);"
    " SET LOCAL lock_timeout = '5s'; %s\n%s\n;"
    " INSERT INTO migrations (number) VALUES (%d) ON CONFLICT DO NOTHING; COMMIT";
/* What a step makes belongs to the schema's owner, whichever of its members applies it. */
static const char claim_format[] =
    "SELECT set_config('role', pg_get_userbyid(nspowner), true) FROM pg_namespace"
    " WHERE nspname = 'simhealth_data'; INSERT INTO migrations (number) VALUES (%d);";

static bool read_version(struct pg *pg, int *version, struct error *error) {
    int64_t floor = 0;
    *version = 0;
    if (pg_integer(pg, "SELECT count(*) FROM pg_namespace WHERE nspname = 'simhealth_data'")) {
        struct pg_rows row =
            pg_query(pg, "SELECT max(number), max(floor) FROM simhealth_data.migrations");
        if (pg_next(&row)) {
            *version = (int)pg_get_integer(&row, 0);
            floor = pg_get_integer(&row, 1);
        }
    }
    if (floor > fleet_migration_count) {
        pg_fail(pg, ERROR_NEWER_SCHEMA,
                "the fleet's schema needs a simhealthd that knows version %" PRId64
                ", and this one knows %d; upgrade it",
                floor, fleet_migration_count);
    }
    return pg_end(pg, error);
}

static bool apply(struct pg *pg, int number, struct error *error) {
    struct buf claim = {0};
    struct buf sql = {0};
    if (number > 1) {
        buf_printf(&claim, claim_format, number);
    }
    buf_printf(&sql, step_format, buf_text(&claim), fleet_migrations[number - 1], number);
    const char *text = buf_text(&sql);
    if (claim.failed || sql.failed) {
        pg_fail(pg, ERROR_NO_MEMORY, "out of memory");
    }
    int64_t usual_ms = pg->timeout_ms;
    if (number > 1) {
        pg->timeout_ms = STEP_TIMEOUT_MS;
    }
    pg_exec(pg, text);
    pg->timeout_ms = usual_ms;
    buf_free(&claim);
    buf_free(&sql);
    return pg_end(pg, error);
}

bool fleet_migrate(struct pg *pg, struct error *error) {
    int version = 0;
    if (!read_version(pg, &version, error)) {
        return false;
    }
    while (version < fleet_migration_count) {
        int number = version + 1;
        struct error refusal = {0};
        apply(pg, number, &refusal);
        /* A refusal does not matter if another daemon has applied the step meanwhile. */
        bool has_version = read_version(pg, &version, error);
        if (refusal.code && version < number) {
            *error = refusal;
            return error_context(error, "cannot bring the fleet's schema to version %d", number);
        }
        if (!has_version) {
            return false;
        }
    }
    return true;
}

bool fleet_check_schema(struct pg *pg, struct error *error) {
    int version = 0;
    if (!read_version(pg, &version, error)) {
        return false;
    }
    if (version < fleet_migration_count) {
        return error_set(error, ERROR_STORE_FAILING,
                         "the fleet's schema is at version %d, and this simhealthd needs %d; "
                         "start one with --ship, as a role that may change the schema",
                         version, fleet_migration_count);
    }
    return true;
}
