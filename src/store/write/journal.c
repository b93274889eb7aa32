/* The loop thread's side: writing records into journals and batches. */
#include "store/write/record.h"

#include "base/clock.h"
#include "health/sightings.h"

#include <stdlib.h>

/* An emptied batch keeps this much memory, since fresh pages cost more than filling them does. */
#define KEPT_BATCH_BYTES (8U << 20)
/* A journal up to this size is copied into the batch. */
#define COPIED_RECORD_BYTES (3U << 20)

static const size_t struct_sizes[] = {
    [RECORD_FINDING] = sizeof(struct finding),
    [RECORD_RUN] = sizeof(struct run_record),
    [RECORD_OPEN] = sizeof(struct open_record),
    [RECORD_FLAG] = sizeof(struct flag_record),
    [RECORD_EPISODE] = sizeof(struct episode_record),
    [RECORD_PIECE] = sizeof(struct store_piece),
    [RECORD_PART] = sizeof(struct part_record),
    [RECORD_WORLD] = sizeof(struct world_summary),
    [RECORD_LENT] = sizeof(void *),
};

/* Returns where the record's bytes start, for end_record. */
static size_t begin_record(struct buf *out, enum record_kind kind, const void *fields) {
    buf_put_u8(out, (uint8_t)kind);
    buf_put(out, fields, struct_sizes[kind]);
    buf_put_u64(out, 0);
    return out->size;
}

static void end_record(struct buf *out, size_t begun) {
    uint64_t size = out->size - begun;
    if (!out->failed) {
        memcpy(out->data + begun - sizeof size, &size, sizeof size);
    }
}

static void put_text(struct buf *out, const char *text) {
    size_t size = 0;
    if (text) {
        size = strlen(text) + 1;
    }
    buf_put_varint(out, size);
    buf_put(out, text, size);
}

bool record_next(struct cursor *records, struct record *out) {
    if (records->left == 0) {
        return false;
    }
    out->kind = cursor_u8(records);
    assert(out->kind < COUNT_OF(struct_sizes));
    size_t size = struct_sizes[out->kind];
    memcpy((uint8_t *)out + offsetof(struct record, run), cursor_bytes(records, size), size);
    size = cursor_u64(records);
    out->bytes = (struct cursor){.at = cursor_bytes(records, size), .left = size};
    assert(!records->failed);
    return true;
}

const char *record_text(struct record *record) {
    size_t size = cursor_varint(&record->bytes);
    if (size == 0) {
        return NULL;
    }
    return (const char *)cursor_bytes(&record->bytes, size);
}

void store_journal_open(struct store_journal *journal, const struct store_opening *opening,
                        const struct judge *judge) {
    struct buf *out = &journal->records;
    struct open_record open = {.at_us = opening->at_us,
                               .dt_s = judge_dt_s(judge),
                               .tag_count = opening->tag_count,
                               .worlds = judge_world_count(judge)};
    size_t begun = begin_record(out, RECORD_OPEN, &open);
    put_text(out, opening->owner);
    put_text(out, opening->name);
    put_text(out, opening->engine);
    put_text(out, opening->stream);
    put_text(out, opening->launch);
    struct buf policy = {0};
    policy_put_json(&policy, NULL, judge_policy(judge));
    put_text(out, buf_text(&policy));
    out->failed |= policy.failed;
    buf_free(&policy);
    for (size_t i = 0; i < opening->tag_count; i++) {
        put_text(out, opening->tags[i].key);
        put_text(out, opening->tags[i].value);
    }
    end_record(out, begun);
}

void store_journal_flag(struct store_journal *journal, const struct world *world, enum flag flag,
                        int64_t at_us) {
    struct world_summary summary = world_summarize(world);
    struct flag_record record = {.at_us = at_us,
                                 .episode = summary.episode,
                                 .t_s = world_first_seen_s(world, flag),
                                 .world = summary.world,
                                 .flag = flag,
                                 .has_failed = summary.worst_status == STATUS_INVALID};
    begin_record(&journal->records, RECORD_FLAG, &record);
}

static struct clean_spell spell_without(const struct world *world,
                                        const struct world_summary *summary, uint32_t flags) {
    uint32_t seen = summary->seen_flags & flags;
    struct clean_spell spell = {.frames = summary->frames, .flagged = seen != 0};
    for (; seen; seen &= seen - 1) {
        spell.frames = smaller(spell.frames, world_first_seen_frame(world, flags_lowest(seen)));
    }
    return spell;
}

void store_journal_episode(struct store_journal *journal, const struct world *world,
                           enum ended_by ended_by, int64_t at_us) {
    struct flagged_pair pairs[WORLD_FLAGGED_PAIRS];
    struct sighting sightings[WORLD_MAX_SIGHTINGS];
    struct episode_record record = {.summary = world_summarize(world),
                                    .at_us = at_us,
                                    .pair_count = world_flagged_pairs(world, pairs),
                                    .sighting_count = world_sightings(world, sightings),
                                    .ended_by = ended_by};
    /* Lost frames say nothing of the physics, and an outage would pass for an exploit. */
    uint32_t physical = FLAGS_ALL & ~FLAG_BIT(FLAG_DATA_GAP);
    record.spells[SPLIT_FLAGGED] = spell_without(world, &record.summary, physical);
    uint32_t failing = 0;
    if (record.summary.failure_flag != FLAG_COUNT) {
        failing = FLAG_BIT(record.summary.failure_flag);
    }
    record.spells[SPLIT_FAILED] = spell_without(world, &record.summary, failing);
    size_t begun = begin_record(&journal->records, RECORD_EPISODE, &record);
    buf_put(&journal->records, pairs, record.pair_count * sizeof *pairs);
    buf_put(&journal->records, sightings, record.sighting_count * sizeof *sightings);
    struct outcome_value values[OUTCOME_MAX_VALUES];
    outcome_encode(values, world_outcome(world, values), &journal->records);
    world_encode(world, &journal->records);
    end_record(&journal->records, begun);
}

void store_journal_finding(struct store_journal *journal, const struct finding *finding) {
    size_t begun = begin_record(&journal->records, RECORD_FINDING, finding);
    put_text(&journal->records, finding->code);
    put_text(&journal->records, finding->a);
    put_text(&journal->records, finding->b);
    put_text(&journal->records, finding->message);
    end_record(&journal->records, begun);
}

void store_journal_piece(struct store_journal *journal, const struct store_piece *piece) {
    size_t begun = begin_record(&journal->records, RECORD_PIECE, piece);
    put_text(&journal->records, piece->name);
    buf_put(&journal->records, piece->bytes, piece->size);
    end_record(&journal->records, begun);
}

size_t store_journal_bytes(const struct store_journal *journal) {
    return journal->records.size;
}

size_t store_journal_batched_worlds(const struct store_journal *journal) {
    return journal->batched_worlds;
}

uint64_t store_journal_attachment_bytes(const struct store_journal *journal) {
    return journal->attachment_bytes;
}

uint64_t store_journal_missing_attachments(const struct store_journal *journal) {
    return journal->missing_attachments;
}

/* Keeps the memory of a buffer that is in steady use, and gives back that of a burst. */
static void recycle(struct buf *buf) {
    if (buf->size < buf->capacity / 4) {
        buf_free(buf);
    }
    buf_clear(buf);
}

struct store_batch *store_batch_new(void) {
    return calloc(1, sizeof(struct store_batch));
}

void store_batch_free(struct store_batch *batch) {
    if (batch) {
        buf_free(&batch->records);
        free(batch);
    }
}

void store_batch_clear(struct store_batch *batch) {
    if (batch->records.capacity > KEPT_BATCH_BYTES) {
        buf_free(&batch->records);
    }
    buf_clear(&batch->records);
}

size_t store_batch_bytes(const struct store_batch *batch) {
    return batch->records.size;
}

/* Where a judge's changes go. */
struct changes {
    struct buf *out;
    size_t worlds;
};

static void put_part(void *context, uint32_t index, const struct part *part) {
    struct buf *out = ((struct changes *)context)->out;
    size_t begun = begin_record(out, RECORD_PART, &(struct part_record){*part, index});
    put_text(out, part->name);
    put_text(out, part->body);
    end_record(out, begun);
}

static void put_world(void *context, const struct world *world) {
    struct changes *changes = context;
    struct buf *out = changes->out;
    changes->worlds++;
    struct world_summary summary = world_summarize(world);
    size_t begun = begin_record(out, RECORD_WORLD, &summary);
    world_encode(world, out);
    end_record(out, begun);
}

static void lend_world(void *context, const struct world *world) {
    struct changes *changes = context;
    changes->worlds++;
    begin_record(changes->out, RECORD_LENT, &world);
}

/* A large journal gives the batch its memory, so that its records are never held twice. */
static void take_records(struct buf *out, struct buf *records) {
    out->failed |= records->failed;
    if (out->failed || records->size <= COPIED_RECORD_BYTES ||
        !buf_try_reserve(records, out->size)) {
        buf_put(out, records->data, records->size);
        return;
    }
    memmove(records->data + out->size, records->data, records->size);
    memcpy(records->data, out->data, out->size);
    records->size += out->size;
    buf_free(out);
    *out = *records;
    *records = (struct buf){0};
}

static bool add(struct store_batch *batch, struct store_journal *journal, struct judge *judge,
                const struct store_progress *progress,
                void (*add_world)(void *, const struct world *), struct error *error) {
    struct buf *out = &batch->records;
    assert(!out->failed);
    size_t size_before = out->size;
    struct run_record run = {.progress = *progress, .at_us = clock_wall_us(), .only_state = !judge};
    run.journal = journal;
    if (judge) {
        run.totals = judge_totals(judge);
    }
    size_t begun = begin_record(out, RECORD_RUN, &run);
    put_text(out, journal->id);
    end_record(out, begun);
    struct changes changes = {.out = out};
    if (judge) {
        take_records(out, &journal->records);
        judge_take_changes(judge, &(struct judge_visitor){&changes, put_part, add_world});
    }
    journal->batched_worlds = changes.worlds;
    recycle(&journal->records);
    if (!out->failed) {
        return true;
    }
    /* The judge's changes are gone, so nothing more may be stored from it. */
    journal->records.failed = true;
    out->failed = false;
    out->size = size_before;
    return error_no_memory(error);
}

bool store_batch_add(struct store_batch *batch, struct store_journal *journal, struct judge *judge,
                     const struct store_progress *progress, struct error *error) {
    return add(batch, journal, judge, progress, put_world, error);
}

bool store_batch_lend(struct store_batch *batch, struct store_journal *journal, struct judge *judge,
                      const struct store_progress *progress, struct error *error) {
    return add(batch, journal, judge, progress, lend_world, error);
}
