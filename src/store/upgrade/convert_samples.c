/* Counts the episodes that are stored already into `samples` and `causes`, in batches. */
#include "store/tables/cause_table.h"
#include "store/tables/sample_table.h"
#include "store/upgrade/migrate.h"
#include "store/write/attachments.h"

#include <inttypes.h>
#include <math.h>

#define BATCH_EPISODES 16384
#define BATCHES_PER_REPORT 64

struct count {
    struct samples samples;
    struct cause_totals causes;
    bool with_causes;
    int64_t old_through;
};

static void save(struct count *count) {
    causes_save(count->samples.db, count->samples.run, &count->causes);
    samples_save(&count->samples);
}

/* Without a state that can be read, all that is known is its flags. */
static void add_causes(struct count *count, const struct stored_episode *episode) {
    struct db *db = count->samples.db;
    struct cursor state =
        db_blob(db, "SELECT state FROM episodes WHERE id = ?", DB_INT(episode->id));
    struct error error;
    struct world *world = world_decode(state.at, state.left, &error);
    if (world) {
        causes_add_world(&count->causes, world, episode->ended_us);
        world_free(world);
        return;
    }
    if (error.code == ERROR_NO_MEMORY) {
        db_no_memory(db);
    }
    struct world_summary summary = episode->summary;
    struct sighting sightings[FLAG_COUNT];
    size_t seen = 0;
    for (uint32_t left = summary.seen_flags & FLAGS_ALL; left; left &= left - 1) {
        sightings[seen++] = (struct sighting){flags_lowest(left), PART_NONE, PART_NONE, NAN};
    }
    if (summary.failure_flag == FLAG_COUNT && summary.seen_flags & FLAGS_INVALID) {
        summary.failure_flag = flags_lowest(summary.seen_flags & FLAGS_INVALID);
    }
    causes_add(&count->causes, &summary, episode->ended_us, sightings, seen);
}

static void add(struct count *count, const struct stored_episode *episode) {
    const struct world_summary *summary = &episode->summary;
    if (episode->run != count->samples.run) {
        save(count);
        count->samples.run = episode->run;
    }
    int64_t attached = attachments_charged(count->samples.db, episode->run, summary->world,
                                           (int64_t)summary->episode);
    struct sample *sample = samples_get(&count->samples, episode_kind(summary));
    if (!sample) {
        return;
    }
    sample_add(sample, episode->id, episode_bytes(episode) + attached);
    sample->old += episode->id <= count->old_through;
    if (count->with_causes && summary->seen_flags) {
        add_causes(count, episode);
    }
}

/* Returns the last id that it counted, or 0 if none was left. */
static int64_t count_batch(struct db *db, int64_t after_id, bool with_causes) {
    struct count count = {.samples.db = db,
                          .with_causes = with_causes,
                          .old_through = db_integer(db, "SELECT old_through FROM counters")};
    struct rows ids = db_query(db, "SELECT id FROM episodes WHERE id > ? ORDER BY id LIMIT ?",
                               DB_INT(after_id), DB_INT(BATCH_EPISODES));
    struct stored_episode episode = {0};
    while (rows_next(ids) && episode_load(db, rows_integer(ids, 0), &episode)) {
        add(&count, &episode);
    }
    save(&count);
    db_reset(db);
    return episode.id;
}

void convert_samples(struct db *db, const struct store_options *options) {
    if (!db_integer(db, "SELECT 1 FROM sqlite_schema WHERE name = 'samples'")) {
        return;
    }
    for (int batch = 0; db_integer(db, "SELECT counted_through NOT NULL FROM counters"); batch++) {
        int64_t after_id = db_integer(db, "SELECT counted_through FROM counters");
        if (after_id && batch % BATCHES_PER_REPORT == 1) {
            store_warn(options, "upgrading the store: episodes are counted up to the id %" PRId64,
                       after_id);
        }
        int64_t last_id = count_batch(db, after_id, true);
        db_run(db, "UPDATE counters SET counted_through = nullif(?, 0)", DB_INT(last_id));
        if (last_id && last_id - after_id >= BATCH_EPISODES) {
            db_exec(db, "COMMIT; BEGIN");
        }
    }
}

void samples_recount(struct db *db) {
    db_run(db, "UPDATE samples SET kept = 0, old = 0, bytes = 0, first_id = 0, last_id = 0");
    int64_t id = 0;
    do {
        id = count_batch(db, id, false);
    } while (id);
}
