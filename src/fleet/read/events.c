/* Reading the event log. Its ids become visible in their order, so a cursor misses none. */
#include "fleet/read/read.h"

/* A deleted run has no id, and its events are hidden until they are purged. */
#define SELECT_EVENTS                                                                              \
    "SELECT e.id, at_us, coalesce(r.id, run_id), type, world, episode, flag, t_s, actor, note"     \
    " FROM events e LEFT JOIN LATERAL (SELECT id FROM runs WHERE key = e.run LIMIT 1) r ON true"   \
    " WHERE coalesce(r.id, run_id) IS NOT NULL"

/* By whether the newest come first. */
static const char *const page_of_all[] = {
    SELECT_EVENTS " AND e.id > $1 ORDER BY e.id LIMIT $2",
    SELECT_EVENTS " AND e.id < $1 ORDER BY e.id DESC LIMIT $2",
};
/* ANY stands for =, so that only the index by run has the order. That by id has other runs' too. */
#define OF_RUN SELECT_EVENTS " AND run = ANY(ARRAY[$3])"
static const char *const page_of_run[] = {
    OF_RUN " AND e.id > $1 ORDER BY run, e.id LIMIT $2",
    OF_RUN " AND e.id < $1 ORDER BY run DESC, e.id DESC LIMIT $2",
};

void fleet_events(struct snapshot *snapshot, int64_t run_key, struct scan *scan,
                  void (*visit)(void *, const struct event_row *)) {
    const char *const *queries = run_key == STORE_ANY ? page_of_all : page_of_run;
    struct pg_rows rows =
        pg_query(pg_of(snapshot), queries[scan->newest_first], PG_INT(scan_start(scan)),
                 PG_INT(fleet_rows_wanted(scan)), PG_INT(run_key));
    while (pg_next(&rows) && scan_take(scan, pg_get_integer(&rows, 0))) {
        /* A host of a later release may log other types. */
        if ((uint64_t)pg_get_integer(&rows, 3) >= EVENT_TYPE_COUNT) {
            continue;
        }
        visit(scan->context, &(struct event_row){.id = scan->cursor,
                                                 .at_us = pg_get_integer(&rows, 1),
                                                 .run = pg_get_text(&rows, 2),
                                                 .type = (enum event_type)pg_get_integer(&rows, 3),
                                                 .world = pg_get_integer(&rows, 4),
                                                 .episode = pg_get_integer(&rows, 5),
                                                 .flag = (uint32_t)pg_get_integer(&rows, 6),
                                                 .t_s = pg_get_real(&rows, 7),
                                                 .by = pg_get_text(&rows, 8),
                                                 .note = pg_get_text(&rows, 9)});
    }
}

int64_t fleet_last_event(struct snapshot *snapshot) {
    return pg_integer(pg_of(snapshot), "SELECT last_event FROM counters");
}
