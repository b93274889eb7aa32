#include "store/write/keeper.h"

#include "store/read/read.h"
#include "store/tables/run_table.h"
#include "store/write/attachments.h"

enum fate {
    FATE_UNKNOWN, /* it has not ended since it was given an attachment */
    FATE_KEPT,
    FATE_NOT_KEPT,
};

struct place {
    int64_t world;
    int64_t episode;
    int64_t attached_bytes; /* in this commit */
    enum fate fate;
};

void keeper_begin(struct keeper *keeper, struct db *db, const struct store_options *options,
                  const struct run_row *run) {
    *keeper = (struct keeper){.is_pinned = run_is_pinned(db, run->key),
                              .has_attachments = db_integer(
                                  db, "SELECT 1 FROM attachments WHERE run = ?", DB_INT(run->key))};
    pruner_begin(&keeper->pruner, db, options, run);
}

bool keeper_takes_flag(struct keeper *keeper, const struct flag_record *flag) {
    const struct run_row *run = keeper->pruner.run;
    if (flag->has_failed || keeper->is_pinned || !run->flag_counts[flag->flag]) {
        return true;
    }
    const struct sample *sample = samples_get(&keeper->pruner.samples, KIND_NEVER_FAILED);
    return sample && sample_includes(sample, run->key, flag->world, flag->episode);
}

static uint64_t place_key(int64_t world, int64_t episode) {
    const int64_t both[] = {world, episode};
    return hash_bytes(both, sizeof both);
}

/* NULL without memory. */
static struct place *place_of(struct keeper *keeper, int64_t world, int64_t episode) {
    uint64_t key = place_key(world, episode);
    uint32_t at = table_get(&keeper->place_at, key);
    if (at == TABLE_NONE) {
        at = keeper->place_at.count;
        buf_put(&keeper->places, &(struct place){.world = world, .episode = episode},
                sizeof(struct place));
        if (keeper->places.failed || !table_put(&keeper->place_at, key, at)) {
            db_no_memory(keeper->pruner.db);
            return NULL;
        }
    }
    return (struct place *)keeper->places.data + at;
}

void keeper_note_piece(struct keeper *keeper, const struct store_piece *piece) {
    keeper->has_attachments = true;
    if (piece->offset + piece->size != piece->total_size) {
        return;
    }
    struct place *place = place_of(keeper, piece->world, (int64_t)piece->episode);
    if (place) {
        place->fate = FATE_UNKNOWN;
        place->attached_bytes += piece->size ? (int64_t)piece->total_size : 0;
    }
}

/* Returns the bytes that are attached to it. */
static int64_t settle_fate(struct keeper *keeper, const struct world_summary *episode,
                           enum fate fate) {
    if (!keeper->has_attachments) {
        return 0;
    }
    int64_t number = (int64_t)episode->episode;
    struct rows row =
        db_query(keeper->pruner.db,
                 "SELECT count(*), sum(charged) FROM attachments"
                 " WHERE (run, world, episode) = (?, ?, ?)",
                 DB_INT(keeper->pruner.run->key), DB_INT(episode->world), DB_INT(number));
    if (!rows_next(row) || !rows_integer(row, 0)) {
        return 0;
    }
    struct place *place = place_of(keeper, episode->world, number);
    if (place) {
        place->fate = fate;
    }
    return rows_integer(row, 1);
}

/* Counts the run's later episodes by kind, so that only the last of each is kept as the latest. */
static void look_ahead(struct keeper *keeper, struct cursor later) {
    struct record record;
    while (record_next(&later, &record) && record.kind != RECORD_RUN &&
           record.kind != RECORD_WORLD) {
        if (record.kind != RECORD_EPISODE) {
            continue;
        }
        struct sample *sample =
            samples_get(&keeper->pruner.samples, episode_kind(&record.episode.summary));
        if (sample) {
            sample->coming++;
        }
    }
}

/* Whether no episode that is kept has one of its flags. */
static bool has_new_flag(struct keeper *keeper, const struct world_summary *episode) {
    for (uint32_t left = episode->seen_flags & ~keeper->kept_flags; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        if (!pruner_first_with_flag(&keeper->pruner, flag)) {
            return true;
        }
        keeper->kept_flags |= FLAG_BIT(flag);
    }
    return false;
}

static bool is_an_example(struct keeper *keeper, const struct world_summary *episode) {
    if (has_new_flag(keeper, episode)) {
        return true;
    }
    return keeper->has_attachments &&
           attachments_show_a_flag(keeper->pruner.db, keeper->pruner.run->key, episode);
}

bool keeper_takes_episode(struct keeper *keeper, const struct stored_episode *episode,
                          struct cursor later) {
    const struct run_row *run = keeper->pruner.run;
    const struct world_summary *summary = &episode->summary;
    struct sample *sample = samples_get(&keeper->pruner.samples, episode_kind(summary));
    if (!sample) {
        return false;
    }
    if (keeper->has_looked_ahead) {
        sample->coming--;
    } else {
        keeper->has_looked_ahead = true;
        look_ahead(keeper, later);
        sample = samples_get(&keeper->pruner.samples, episode_kind(summary));
        if (!sample) {
            return false;
        }
    }
    bool is_included = sample_includes(sample, run->key, summary->world, summary->episode);
    bool is_first_failure =
        run->failure_world == summary->world && run->failure_episode == (int64_t)summary->episode;
    bool always_stays = !sample->first_id || !sample->coming || is_first_failure;
    if (!is_included && !always_stays && !keeper->is_pinned && !is_an_example(keeper, summary)) {
        if (!pruner_may_go_on(&keeper->pruner, episode)) {
            passing_events_add(keeper->pruner.db, episode->last_event);
            settle_fate(keeper, summary, FATE_NOT_KEPT);
        }
        return false;
    }
    bool is_sampled = sample->share < SHARE_WHOLE;
    if (is_sampled && keeper->is_pinned) {
        /* If the pin is taken off, the sample is made even again. */
        sample->due = true;
    } else if (is_sampled && !sample->changed) {
        buf_put(&keeper->replaced_ids, &sample->last_id, sizeof sample->last_id);
    }
    keeper->sample_grew |= is_included;
    keeper->kept_flags |= summary->seen_flags;
    sample_add(sample, episode->id,
               episode_bytes(episode) + settle_fate(keeper, summary, FATE_KEPT));
    return true;
}

bool keeper_reads_rows(const struct keeper *keeper) {
    return keeper->replaced_ids.size || keeper->places.size;
}

static bool has_ended(const struct pruner *pruner, const struct place *place) {
    struct cursor state = db_blob(pruner->db, "SELECT state FROM worlds WHERE key = ?",
                                  DB_INT(world_key(pruner->run->key, place->world)));
    struct error ignored;
    struct world *world = world_decode(state.at, state.left, &ignored);
    bool ended = world && world_summarize(world).episode > (uint64_t)place->episode;
    world_free(world);
    return ended;
}

/* After a gap, an attachment comes later than the end of its episode. */
static enum fate fate_of_late_attachment(struct pruner *pruner, const struct place *place) {
    if (!has_ended(pruner, place)) {
        return FATE_UNKNOWN;
    }
    int64_t id =
        find_episode_id(pruner->db, pruner->run->key, (uint32_t)place->world, place->episode);
    struct stored_episode episode;
    if (!episode_load(pruner->db, id, &episode)) {
        return FATE_NOT_KEPT;
    }
    struct sample *sample = samples_get(&pruner->samples, episode_kind(&episode.summary));
    if (sample) {
        sample->bytes += place->attached_bytes;
        sample->changed = true;
    }
    return FATE_KEPT;
}

static void remove_leftovers(struct keeper *keeper) {
    struct pruner *pruner = &keeper->pruner;
    if (keeper->replaced_ids.failed) {
        db_no_memory(pruner->db);
    }
    const int64_t *ids = (int64_t *)keeper->replaced_ids.data;
    for (size_t i = 0; i < keeper->replaced_ids.size / sizeof *ids; i++) {
        struct stored_episode episode;
        if (episode_load(pruner->db, ids[i], &episode) && pruner_is_surplus(pruner, &episode)) {
            pruner_remove(pruner, &episode, INT64_MAX);
        }
    }
    const struct place *places = (struct place *)keeper->places.data;
    for (size_t i = 0; i < keeper->places.size / sizeof *places; i++) {
        enum fate fate = places[i].fate;
        if (fate == FATE_UNKNOWN) {
            fate = fate_of_late_attachment(pruner, &places[i]);
        }
        if (fate == FATE_NOT_KEPT && !keeper->is_pinned) {
            attachments_retire(pruner->db, pruner->run, places[i].world, places[i].episode);
        }
    }
}

void keeper_end(struct keeper *keeper) {
    struct pruner *pruner = &keeper->pruner;
    const struct run_row *run = pruner->run;
    remove_leftovers(keeper);
    if (keeper->has_attachments && !run_may_go_on(pruner->db, run)) {
        attachments_remove_spares(pruner->db, run->key);
    }
    if (keeper->sample_grew && !keeper->is_pinned && samples_may_be_full(run, pruner->options)) {
        samples_hold_to_counts(&pruner->samples, pruner->options);
    }
    pruner_end(pruner);
    buf_free(&keeper->replaced_ids);
    table_free(&keeper->place_at);
    buf_free(&keeper->places);
    *keeper = (struct keeper){0};
}

void keeper_take_back(struct db *db, int64_t run, const struct world_summary *episode) {
    struct samples samples = {.db = db, .run = run};
    struct sample *sample = samples_get(&samples, episode_kind(episode));
    int64_t number = (int64_t)episode->episode;
    struct stored_episode stored;
    if (sample && episode_load(db, find_episode_id(db, run, episode->world, number), &stored)) {
        int64_t attached = attachments_charged(db, run, episode->world, number);
        sample->kept--;
        sample->bytes = larger(sample->bytes - episode_bytes(&stored) - attached, 0);
        if (sample->first_id == stored.id) {
            sample->first_id = 0;
        }
        sample->changed = true;
    }
    samples_save(&samples);
}
