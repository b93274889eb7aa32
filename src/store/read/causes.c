/* One run's causes: its totals, and those of the episodes still going, with their parts' names. */
#include "store/read/read.h"

#include "store/tables/cause_table.h"
#include "store/tables/run_table.h"

struct naming {
    struct db *db;
    int64_t run;
    void *context;
    void (*visit)(void *, const struct cause_row *);
};

static void visit_named(void *context, const struct cause_row *unnamed) {
    const struct naming *naming = context;
    struct cause_row cause = *unnamed;
    struct rows row =
        db_query(naming->db,
                 "SELECT a.name, a.body, b.name, b.body FROM (SELECT 1)"
                 " LEFT JOIN parts a ON a.run = ?1 AND a.number = ?2"
                 " LEFT JOIN parts b ON b.run = ?1 AND b.number = ?3",
                 DB_INT(naming->run), DB_INT(cause.parts[0].number), DB_INT(cause.parts[1].number));
    if (!rows_next(row)) {
        return;
    }
    for (int side = 0; side < 2; side++) {
        cause.parts[side].name = rows_text(row, 2 * side);
        cause.parts[side].body = rows_text(row, 2 * side + 1);
    }
    naming->visit(naming->context, &cause);
}

void read_causes(struct snapshot *snapshot, const struct run_row *run, void *context,
                 void (*visit)(void *, const struct cause_row *)) {
    struct db *db = db_of(snapshot);
    struct naming naming = {db, run->key, context, visit};
    causes_read(db, run->key, &naming, visit_named);
    /* Closing a run ends its episodes, so the stored totals have them already. */
    if (run->state == RUN_CLOSED) {
        return;
    }
    struct cause_totals going = {0};
    struct rows rows = run_world_states(db, run);
    while (rows_next(rows)) {
        struct world *world = decode_state(db, rows_blob(rows, 0));
        if (world) {
            causes_add_world(&going, world, run->active_us);
        }
        world_free(world);
    }
    causes_drain(db, &going, &naming, visit_named);
}
