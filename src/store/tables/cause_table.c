#include "store/tables/cause_table.h"

#include "store/tables/episode_table.h"

#include <math.h>

static int64_t kind_of(const struct cause_row *cause) {
    int64_t kind = failure_kind(cause->flag, cause->parts[0].number, cause->parts[1].number);
    return cause->failed ? kind : -kind;
}

static void add(struct cause_totals *totals, const struct sighting *sighting, bool failed,
                struct episode_place place) {
    struct cause_row one = {.flag = sighting->flag,
                            .parts = {{.number = sighting->a}, {.number = sighting->b}},
                            .failed = failed,
                            .episodes = 1,
                            .depth_m = sighting->depth_m,
                            .first = place,
                            .last = place};
    uint64_t key = (uint64_t)kind_of(&one);
    uint32_t at = table_get(&totals->row_at, key);
    struct cause_row *known = (struct cause_row *)totals->rows.data;
    if (known && at != TABLE_NONE) {
        known[at].episodes++;
        known[at].depth_m = fmax(known[at].depth_m, one.depth_m);
        known[at].last = place;
        return;
    }
    buf_put(&totals->rows, &one, sizeof one);
    if (!totals->rows.failed) {
        totals->rows.failed = !table_put(&totals->row_at, key, totals->row_at.count);
    }
}

void causes_add(struct cause_totals *totals, const struct world_summary *episode, int64_t at_us,
                const struct sighting *sightings, size_t count) {
    struct episode_place place = {at_us, episode->world, episode->episode};
    struct sighting failure = {episode->failure_flag, episode->failure_a, episode->failure_b, NAN};
    int64_t failing_kind = episode_kind(episode);
    for (const struct sighting *each = sightings; each < sightings + count; each++) {
        if (failure_kind(each->flag, each->a, each->b) == failing_kind) {
            failure.depth_m = each->depth_m;
        } else {
            add(totals, each, false, place);
        }
    }
    if (failing_kind != KIND_NEVER_FAILED) {
        add(totals, &failure, true, place);
    }
}

void causes_add_world(struct cause_totals *totals, const struct world *world, int64_t at_us) {
    struct sighting sightings[WORLD_MAX_SIGHTINGS];
    struct world_summary summary = world_summarize(world);
    causes_add(totals, &summary, at_us, sightings, world_sightings(world, sightings));
}

static struct episode_place read_place(struct rows row, int column) {
    return (struct episode_place){rows_integer(row, column),
                                  (uint32_t)rows_integer(row, column + 1),
                                  (uint64_t)rows_integer(row, column + 2)};
}

void causes_read(struct db *db, int64_t run, void *context,
                 void (*visit)(void *, const struct cause_row *)) {
    struct rows rows =
        db_query(db,
                 "SELECT flag, coalesce(a, -1), coalesce(b, -1), failed, episodes, depth_m,"
                 " first_us, first_world, first_episode, last_us, last_world, last_episode"
                 " FROM causes WHERE run = ? AND flag >= 0 AND flag < ?",
                 DB_INT(run), DB_INT(FLAG_COUNT));
    while (rows_next(rows)) {
        visit(context, &(struct cause_row){.flag = (enum flag)rows_integer(rows, 0),
                                           .parts = {{.number = (uint32_t)rows_integer(rows, 1)},
                                                     {.number = (uint32_t)rows_integer(rows, 2)}},
                                           .failed = rows_integer(rows, 3),
                                           .episodes = (uint64_t)rows_integer(rows, 4),
                                           .depth_m = rows_real(rows, 5),
                                           .first = read_place(rows, 6),
                                           .last = read_place(rows, 9)});
    }
}

void causes_free(struct cause_totals *totals) {
    table_free(&totals->row_at);
    buf_free(&totals->rows);
}

void causes_drain(struct db *db, struct cause_totals *totals, void *context,
                  void (*visit)(void *, const struct cause_row *)) {
    if (totals->rows.failed) {
        db_no_memory(db);
    }
    for (uint32_t at = 0; at < totals->row_at.count; at++) {
        visit(context, (struct cause_row *)totals->rows.data + at);
    }
    causes_free(totals);
}

struct stored_causes {
    struct db *db;
    int64_t run;
    /* By flag and by whether they failed. Counted when a new row first needs it. */
    struct row_count {
        bool is_known;
        int64_t rows;
    } counts[FLAG_CAPACITY + 1][2];
};

static struct cause_row as_other(const struct cause_row *cause) {
    struct cause_row other = *cause;
    other.parts[0].number = CAUSE_OTHER_PARTS;
    other.parts[1].number = CAUSE_OTHER_PARTS;
    return other;
}

/* False if it has no row. */
static bool add_to_row(const struct stored_causes *stored, const struct cause_row *cause) {
    return db_run(stored->db,
                  "UPDATE causes SET episodes = episodes + ?3, last_us = ?4, last_world = ?5,"
                  " last_episode = ?6, depth_m = iif(?7 IS NULL OR depth_m > ?7, depth_m, ?7)"
                  " WHERE run = ?1 AND kind = ?2",
                  DB_INT(stored->run), DB_INT(kind_of(cause)), DB_INT(cause->episodes),
                  DB_INT(cause->last.at_us), DB_INT(cause->last.world), DB_INT(cause->last.episode),
                  DB_REAL(cause->depth_m));
}

static void insert(const struct stored_causes *stored, const struct cause_row *cause) {
    uint32_t a = cause->parts[0].number;
    uint32_t b = cause->parts[1].number;
    db_run(stored->db, "INSERT INTO causes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           DB_INT(stored->run), DB_INT(kind_of(cause)),
           DB_INT_IF(cause->flag != FLAG_COUNT, cause->flag), DB_INT_IF(a != PART_NONE, a),
           DB_INT_IF(b != PART_NONE, b), DB_INT(cause->episodes), DB_INT(cause->first.at_us),
           DB_INT(cause->first.world), DB_INT(cause->first.episode), DB_INT(cause->last.at_us),
           DB_INT(cause->last.world), DB_INT(cause->last.episode), DB_INT(cause->failed),
           DB_REAL(cause->depth_m));
}

/* Whether it may have a row of its own, which is then counted. */
static bool take_room(struct stored_causes *stored, const struct cause_row *cause) {
    struct row_count *count = &stored->counts[cause->flag][cause->failed];
    if (!count->is_known) {
        /* A flag's kinds lie between that with no parts and that of the shared row. */
        struct cause_row edge = as_other(cause);
        int64_t shared = kind_of(&edge);
        edge.parts[0].number = PART_NONE;
        edge.parts[1].number = PART_NONE;
        int64_t bare = kind_of(&edge);
        count->rows = db_integer(
            stored->db, "SELECT count(*) FROM causes WHERE run = ? AND kind BETWEEN ? AND ?",
            DB_INT(stored->run), DB_INT(smaller(bare, shared)), DB_INT(larger(bare, shared)));
        count->is_known = true;
    }
    return count->rows++ < CAUSES_PER_FLAG;
}

static void save(void *context, const struct cause_row *cause) {
    struct stored_causes *stored = context;
    if (add_to_row(stored, cause)) {
        return;
    }
    if (take_room(stored, cause)) {
        insert(stored, cause);
        return;
    }
    struct cause_row other = as_other(cause);
    if (!add_to_row(stored, &other)) {
        insert(stored, &other);
    }
}

void causes_save(struct db *db, int64_t run, struct cause_totals *totals) {
    causes_drain(db, totals, &(struct stored_causes){.db = db, .run = run}, save);
}

/* False if it has no row. */
static bool subtract_from_row(const struct stored_causes *stored, const struct cause_row *cause) {
    return db_run(stored->db,
                  "UPDATE causes SET episodes = episodes - ? WHERE (run, kind) = (?, ?)",
                  DB_INT(cause->episodes), DB_INT(stored->run), DB_INT(kind_of(cause)));
}

static void subtract(void *stored, const struct cause_row *cause) {
    if (!subtract_from_row(stored, cause)) {
        struct cause_row other = as_other(cause);
        subtract_from_row(stored, &other);
    }
}

void causes_take_back(struct db *db, int64_t run, struct cause_totals *totals) {
    causes_drain(db, totals, &(struct stored_causes){.db = db, .run = run}, subtract);
    db_run(db, "DELETE FROM causes WHERE run = ? AND episodes <= 0", DB_INT(run));
}
