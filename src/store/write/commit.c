#include "store/write/commit.h"

#include "base/clock.h"
#include "store/sqlite/inserter.h"
#include "store/tables/cause_table.h"
#include "store/tables/episode_table.h"
#include "store/tables/finding_table.h"
#include "store/tables/group_table.h"
#include "store/tables/id_bitmaps.h"
#include "store/tables/pair_table.h"
#include "store/tables/run_table.h"
#include "store/tables/series_table.h"
#include "store/tables/tally_table.h"
#include "store/tables/trend_table.h"
#include "store/write/attachments.h"
#include "store/write/close_run.h"
#include "store/write/keeper.h"
#include "store/write/record.h"

struct commit {
    struct db *db;
    const struct store_options *options;
    struct cursor records; /* those of the batch that are still to come */
    int64_t last_indexed_episode;
    int64_t last_episode;
    int64_t last_event;
    struct inserter episodes;
    struct inserter flag_events;
    struct inserter worlds;
    struct marker marker;
    struct commit_counts counts;
    struct buf lent_states[INSERTER_ROWS]; /* one for each row that may be waiting in `worlds` */

    /* The run whose records are being read. They are ignored while `run.key` is 0. */
    const char *id;
    struct run_record header;
    struct run_row run;
    struct keeper keeper;
    struct tally_changes tallies;
    struct pair_totals pairs;
    struct cause_totals causes;
    struct series_changes series;
    struct trend trend; /* empty until an episode ends */
};

static void flush_rows(struct commit *commit) {
    inserter_flush(commit->db, &commit->episodes);
    if (commit->last_episode > commit->last_indexed_episode) {
        /* The first column is episode_slot. */
        db_run(
            commit->db,
            "INSERT OR IGNORE INTO episodes_by_world"
            " SELECT id / ? * ? + world, run, episode, id, seen_flags FROM episodes WHERE id > ?",
            DB_INT(EPISODE_SEGMENT_IDS), DB_INT(JUDGE_MAX_WORLDS),
            DB_INT(commit->last_indexed_episode));
        commit->last_indexed_episode = commit->last_episode;
    }
    inserter_flush(commit->db, &commit->flag_events);
    inserter_flush(commit->db, &commit->worlds);
    marker_flush(&commit->marker);
    db_run(commit->db,
           "UPDATE counters SET last_episode = ?1, last_event = ?2"
           " WHERE (last_episode, last_event) != (?1, ?2)",
           DB_INT(commit->last_episode), DB_INT(commit->last_event));
}

static void log_run_event(struct commit *commit, enum event_type type, int64_t at_us) {
    inserter_flush(commit->db, &commit->flag_events);
    const char *by = type == EVENT_RUN_DISCONNECTED ? "" : commit->header.progress.by;
    db_run(commit->db,
           "INSERT INTO events (id, run, at_us, type, actor) VALUES (?, ?, ?, ?, nullif(?, ''))",
           DB_INT(++commit->last_event), DB_INT(commit->run.key), DB_INT(at_us), DB_INT(type),
           DB_TEXT(by));
    marker_put_event(&commit->marker, commit->run.key, commit->last_event);
}

static void change_state(struct commit *commit, enum run_state state, int64_t at_us) {
    static const enum event_type events[] = {[RUN_LIVE] = EVENT_RUN_OPENED,
                                             [RUN_DISCONNECTED] = EVENT_RUN_DISCONNECTED,
                                             [RUN_CLOSED] = EVENT_RUN_CLOSED};
    if (commit->run.state != state) {
        commit->run.state = state;
        commit->run.closed_us = state == RUN_CLOSED ? at_us : 0;
        log_run_event(commit, events[state], at_us);
    }
}

static void begin_run(struct commit *commit, struct record *record) {
    commit->header = record->run;
    commit->id = record_text(record);
    commit->trend.count = 0;
    const struct store_progress *progress = &commit->header.progress;
    if (!run_find(commit->db, commit->id, &commit->run) || commit->run.state == RUN_CLOSED) {
        commit->run.key = 0;
        return;
    }
    if (commit->header.only_state && progress->state == RUN_CLOSED) {
        close_keep_totals(commit->db, commit->run.key);
    }
    keeper_begin(&commit->keeper, commit->db, commit->options, &commit->run);
    /* A sender may have come and gone again since the last commit; the log shows both. */
    bool was_connected = progress->state != RUN_DISCONNECTED || progress->seq != commit->run.seq;
    if (!commit->header.only_state && was_connected) {
        change_state(commit, RUN_LIVE, progress->active_us);
    }
}

static void end_run(struct commit *commit) {
    struct run_row *run = &commit->run;
    if (!run->key) {
        return;
    }
    if (!commit->header.only_state) {
        run->seq = commit->header.progress.seq;
        run->active_us = commit->header.progress.active_us;
        run->totals = commit->header.totals;
    }
    change_state(commit, commit->header.progress.state, commit->header.at_us);
    run_save(commit->db, run);
    if (keeper_reads_rows(&commit->keeper)) {
        flush_rows(commit);
    }
    keeper_end(&commit->keeper);
    commit->header.journal->attachment_bytes = (uint64_t)db_integer(
        commit->db, "SELECT attachment_bytes FROM progress WHERE run = ?", DB_INT(run->key));
    tally_save(commit->db, run, &commit->tallies);
    if (pairs_save(commit->db, run->key, &commit->pairs)) {
        store_warn(commit->options,
                   "run \"%s\" has %d flagged pairs; further ones are listed only if they fail",
                   commit->id, PAIRS_PER_RUN);
    }
    causes_save(commit->db, run->key, &commit->causes);
    series_save(commit->db, run->key, &commit->series);
    if (commit->trend.count) {
        trend_save(commit->db, run->key, &commit->trend);
    }
}

static void add_run(struct commit *commit, struct record *record) {
    const struct open_record *open = &record->open;
    const char *owner = record_text(record);
    const char *name = record_text(record);
    const char *engine = record_text(record);
    const char *stream = record_text(record);
    const char *launch = record_text(record);
    const char *policy = record_text(record);
    if (!db_run(commit->db,
                "INSERT OR IGNORE INTO runs (id, name, engine, stream, worlds, dt_s, opened_us,"
                " policy, owner) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                DB_TEXT(commit->id), DB_TEXT(name), DB_TEXT(engine), DB_TEXT(stream),
                DB_INT(open->worlds), DB_REAL(open->dt_s), DB_INT(open->at_us), DB_TEXT(policy),
                DB_TEXT(owner))) {
        /* The id is taken, which store_claim rules out. Drop this run rather than mix two. */
        commit->run.key = 0;
        return;
    }
    commit->run = (struct run_row){.key = sqlite3_last_insert_rowid(commit->db->handle),
                                   .worlds = open->worlds,
                                   .state = RUN_LIVE,
                                   .world_counts[STATUS_UNKNOWN] = open->worlds,
                                   .failure_world = -1};
    keeper_begin(&commit->keeper, commit->db, commit->options, &commit->run);
    group_join(commit->db, commit->run.key, launch, name, owner);
    for (size_t i = 0; i < open->tag_count; i++) {
        const char *key = record_text(record);
        const char *value = record_text(record);
        db_run(commit->db, "REPLACE INTO tags VALUES (?, ?, ?)", DB_INT(commit->run.key),
               DB_TEXT(key), DB_TEXT(value));
    }
    log_run_event(commit, EVENT_RUN_OPENED, open->at_us);
}

static void add_part(struct commit *commit, struct record *record) {
    const struct part *part = &record->part.part;
    const char *name = record_text(record);
    const char *body = record_text(record);
    db_run(commit->db, "REPLACE INTO parts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
           DB_INT(commit->run.key), DB_INT(record->part.index), DB_TEXT(name), DB_TEXT(body),
           DB_INT(part->kind), DB_REAL(part->thickness_m), DB_REAL(part->size_m),
           DB_REAL(part->soft_m), DB_REAL(part->mass_kg));
}

static void add_flag(struct commit *commit, const struct flag_record *flag) {
    struct run_row *run = &commit->run;
    assert(flag->flag < FLAG_CAPACITY);
    struct tally *tally = tally_change(commit->db, run, &commit->tallies, flag->world);
    if (!tally) {
        return;
    }
    if (keeper_takes_flag(&commit->keeper, flag)) {
        inserter_put(commit->db, &commit->flag_events, DB_INT(++commit->last_event),
                     DB_INT(run->key), DB_INT(flag->at_us), DB_INT(flag->world),
                     DB_INT(flag->episode), DB_INT(flag->flag), DB_REAL(flag->t_s),
                     DB_INT(tally->last_event));
        marker_put_event(&commit->marker, run->key, commit->last_event);
        tally->last_event = commit->last_event;
    }
    run->flag_counts[flag->flag]++;
    commit->counts.flags[flag->flag]++;
    if (run->failure_world < 0 && flag->has_failed) {
        run->failure_world = flag->world;
        run->failure_episode = (int64_t)flag->episode;
        run->failure_us = flag->at_us;
    }
}

/* Updates statuses and peaks from an episode, ended or not. It is safe to repeat. */
static struct tally *note_worst(struct commit *commit, const struct world_summary *episode) {
    struct run_row *run = &commit->run;
    struct tally *tally = tally_change(commit->db, run, &commit->tallies, episode->world);
    if (tally) {
        tally_note_worst(run, tally, episode);
    }
    return tally;
}

static void add_world(struct commit *commit, const struct record *record) {
    const struct world_summary *world = &record->world;
    struct tally *tally = note_worst(commit, world);
    if (!tally) {
        return;
    }
    tally->status = world->status;
    tally->worst_status = world->worst_status;
    tally->seen_flags = world->seen_flags;
    inserter_put(commit->db, &commit->worlds, DB_INT(world_key(commit->run.key, world->world)),
                 DB_BLOB(record->bytes.at, record->bytes.left));
}

static void add_lent_world(struct commit *commit, const struct world *world) {
    struct buf *state = &commit->lent_states[commit->worlds.rows];
    buf_clear(state);
    world_encode(world, state);
    if (state->failed) {
        db_no_memory(commit->db);
        return;
    }
    add_world(commit, &(struct record){.world = world_summarize(world),
                                       .bytes = {.at = state->data, .left = state->size}});
}

static void count_parts(struct commit *commit, struct record *record) {
    const struct episode_record *episode = &record->episode;
    struct flagged_pair pairs[WORLD_FLAGGED_PAIRS];
    size_t size = episode->pair_count * sizeof *pairs;
    assert(size <= sizeof pairs);
    memcpy(pairs, cursor_bytes(&record->bytes, size), size);
    pairs_add_episode(&commit->pairs, &episode->summary, pairs, episode->pair_count);
    struct sighting sightings[WORLD_MAX_SIGHTINGS];
    size = episode->sighting_count * sizeof *sightings;
    assert(size <= sizeof sightings);
    memcpy(sightings, cursor_bytes(&record->bytes, size), size);
    causes_add(&commit->causes, &episode->summary, episode->at_us, sightings,
               episode->sighting_count);
}

static void count_episode(struct commit *commit, struct record *record, struct tally *tally) {
    const struct world_summary *episode = &record->episode.summary;
    struct run_row *run = &commit->run;
    tally->ended_episodes++;
    tally->failed_episodes += episode->worst_status == STATUS_INVALID;
    run->episode_counts[episode->worst_status]++;
    commit->counts.episodes[episode->worst_status]++;
    if (!commit->trend.count) {
        trend_load(commit->db, run->key, &commit->trend);
    }
    trend_add(&commit->trend, episode->worst_status, record->episode.at_us);
    count_parts(commit, record);
    struct outcome_value values[OUTCOME_MAX_VALUES];
    struct series_episode counted = {.number = episode->episode,
                                     .ended_us = record->episode.at_us,
                                     .spells = record->episode.spells,
                                     .values = values,
                                     .value_count = outcome_decode(&record->bytes, values)};
    series_add(commit->db, run->key, &commit->series, &counted);
}

static void add_episode(struct commit *commit, struct record *record) {
    const struct world_summary *episode = &record->episode.summary;
    struct tally *tally = note_worst(commit, episode);
    if (!tally) {
        return;
    }
    count_episode(commit, record, tally);
    struct run_row *run = &commit->run;
    struct stored_episode row = {.id = commit->last_episode + 1,
                                 .run = run->key,
                                 .ended_us = record->episode.at_us,
                                 .ended_by = record->episode.ended_by,
                                 .last_event = tally->last_event,
                                 .state_bytes = (int64_t)record->bytes.left,
                                 .summary = *episode};
    if (!pruner_may_go_on(&commit->keeper.pruner, &row)) {
        tally->last_event = 0;
    }
    if (!keeper_takes_episode(&commit->keeper, &row, commit->records)) {
        return;
    }
    commit->last_episode = row.id;
    if (run->failure_world == episode->world && run->failure_episode == (int64_t)episode->episode) {
        run->failure_id = row.id;
    }
    inserter_put(commit->db, &commit->episodes, DB_INT(row.id), DB_INT(row.run),
                 DB_INT(episode->world), DB_INT(episode->episode), DB_INT(episode->seen_flags),
                 DB_INT(record->episode.at_us), DB_INT(record->episode.ended_by),
                 DB_INT(row.last_event), EPISODE_OUTCOME(episode),
                 DB_BLOB(record->bytes.at, record->bytes.left));
    marker_put_episode(&commit->marker, row.run, row.id, episode->worst_status,
                       episode->seen_flags);
}

static void add_finding(struct commit *commit, struct record *record) {
    record->finding.code = record_text(record);
    record->finding.a = record_text(record);
    record->finding.b = record_text(record);
    record->finding.message = record_text(record);
    finding_save(commit->db, commit->run.key, &record->finding);
}

static void add_piece(struct commit *commit, struct record *record) {
    record->piece.name = record_text(record);
    record->piece.bytes = record->bytes.at;
    if (!attachments_put_piece(commit->db, &commit->run, commit->options->attachment_bytes,
                               &record->piece)) {
        commit->header.journal->missing_attachments++;
    }
    keeper_note_piece(&commit->keeper, &record->piece);
}

static void apply(struct commit *commit, struct record *record) {
    switch (record->kind) {
    case RECORD_RUN:
        end_run(commit);
        begin_run(commit, record);
        break;
    case RECORD_OPEN:
        add_run(commit, record);
        break;
    case RECORD_FLAG:
        add_flag(commit, &record->flag);
        break;
    case RECORD_EPISODE:
        add_episode(commit, record);
        break;
    case RECORD_PIECE:
        add_piece(commit, record);
        break;
    case RECORD_FINDING:
        add_finding(commit, record);
        break;
    case RECORD_PART:
        add_part(commit, record);
        break;
    case RECORD_WORLD:
        add_world(commit, record);
        break;
    case RECORD_LENT:
        add_lent_world(commit, record->lent);
        break;
    }
}

_Static_assert(EVENT_FLAG == 3, "the inserter of flag events spells it out");

static void begin_commit(struct commit *commit, struct db *db) {
    /* OR FAIL spares SQLite the work of being able to undo half a statement. */
    *commit = (struct commit){
        .db = db,
        .episodes =
            INSERTER("INSERT OR FAIL INTO episodes", "(?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"),
        .flag_events = INSERTER("INSERT OR FAIL INTO events"
                                " (id, run, at_us, type, world, episode, flag, t_s, previous)",
                                "(?, ?, ?, 3, ?, ?, ?, ?, ?)"),
        .worlds = INSERTER("REPLACE INTO worlds", "(?, ?)"),
        .marker.db = db,
    };
    db_run(db, "BEGIN IMMEDIATE");
    commit->last_episode = db_integer(db, "SELECT last_episode FROM counters");
    commit->last_indexed_episode = commit->last_episode;
    commit->last_event = db_integer(db, "SELECT last_event FROM counters");
}

static bool end_commit(struct commit *commit, struct error *error) {
    flush_rows(commit);
    tally_changes_free(&commit->tallies);
    pairs_free(&commit->pairs);
    causes_free(&commit->causes);
    for (size_t i = 0; i < INSERTER_ROWS; i++) {
        buf_free(&commit->lent_states[i]);
    }
    return db_end(commit->db, error);
}

bool commit_batch(struct db *db, const struct store_batch *batch,
                  const struct store_options *options, struct commit_counts *out,
                  struct error *error) {
    struct commit commit;
    begin_commit(&commit, db);
    commit.options = options;
    commit.records = (struct cursor){.at = batch->records.data, .left = batch->records.size};
    struct record record;
    while (!db->error.code && record_next(&commit.records, &record)) {
        if (commit.run.key || record.kind == RECORD_RUN || record.kind == RECORD_OPEN) {
            apply(&commit, &record);
        }
    }
    end_run(&commit);
    *out = commit.counts;
    return end_commit(&commit, error);
}

bool commit_disconnect_all(struct db *db, struct error *error) {
    struct commit commit;
    begin_commit(&commit, db);
    for (;;) {
        int64_t key = db_integer(db, "SELECT run FROM progress WHERE run > ? AND state = ?",
                                 DB_INT(commit.run.key), DB_INT(RUN_LIVE));
        if (!run_load(db, key, &commit.run)) {
            break;
        }
        if (!commit.run.is_unreadable) {
            change_state(&commit, RUN_DISCONNECTED, clock_wall_us());
            run_save(db, &commit.run);
        }
    }
    return end_commit(&commit, error);
}
