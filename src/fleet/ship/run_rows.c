/*
 * One run in a batch, as the type shipped_run. Its row is small, and goes whenever it has changed.
 * Its details cost in proportion to its worlds, so while it is live they go only as often as keeps
 * that cost small, and at once when something new is seen.
 */
#include "fleet/ship/batch.h"

#include "base/clock.h"
#include "fleet/world_block.h"

/* At one batch a second, a live run's details wait this many times as long as they took to read. */
#define DETAILS_PAUSE_FACTOR 5000
#define LONGEST_DETAILS_PAUSE_NS (60 * NS_PER_S)

struct writing {
    struct batch *batch;
    const struct store_ops *ops;
    struct snapshot *snapshot;
    struct followed_run *followed;
    const struct run_row *run;
    struct buf *out;
    struct pg_list row;
    struct pg_list array;
    uint64_t pair_episodes;
};

static struct run_version version_of(const struct run_row *run) {
    return (struct run_version){.is_known = true,
                                .state = run->state,
                                .seq = run->seq,
                                .closed_us = run->closed_us,
                                .seen_flags = run->seen_flags,
                                .failure_world = run->failure_world};
}

static bool differs_in_kind(struct run_version version, const struct run_row *run) {
    return !version.is_known || version.state != run->state ||
           version.closed_us != run->closed_us || version.seen_flags != run->seen_flags ||
           version.failure_world != run->failure_world;
}

static bool differs(struct run_version version, const struct run_row *run) {
    return differs_in_kind(version, run) || version.seq != run->seq;
}

static bool is_behind(const struct followed_run *followed, const struct run_row *run) {
    if (run->is_unreadable || (followed->is_complete && run->state == RUN_CLOSED)) {
        return false;
    }
    return followed->next_world || differs(followed->details, run);
}

static bool are_details_due(const struct followed_run *followed, const struct run_row *run) {
    if (!is_behind(followed, run)) {
        return false;
    }
    return followed->next_world || run->state != RUN_LIVE ||
           differs_in_kind(followed->details, run) ||
           clock_monotonic_ns() >= followed->details_due_ns;
}

bool run_has_news(const struct followed_run *followed, const struct run_row *run) {
    if (run->state == RUN_LIVE && run->active_us != followed->active_us) {
        return true;
    }
    return differs(followed->row, run) || are_details_due(followed, run);
}

/* Whether the reads so far were sound. Damage is noted, and costs only what it has hit. */
static bool is_sound(struct writing *writing) {
    if (!writing->snapshot->error->code) {
        return true;
    }
    writing->ops->excuse(writing->snapshot, writing->run, &(struct damage_row){0});
    return false;
}

typedef void array_writer(struct writing *writing);

/* The array is NULL unless it is wanted, sound, and differs from `*hash`, if that is given. */
static void put_array(struct writing *writing, bool is_wanted, array_writer *write,
                      uint64_t *hash) {
    struct buf *out = writing->out;
    writing->array = pg_begin_array(out, &writing->row);
    if (is_wanted) {
        write(writing);
    }
    pg_end_array(out, &writing->array);
    if (!is_wanted || !is_sound(writing) || out->failed) {
        pg_drop_array(out, &writing->array);
        return;
    }
    if (hash) {
        uint64_t before = *hash;
        *hash = hash_bytes(out->data + writing->array.at, out->size - writing->array.at);
        if (*hash == before) {
            pg_drop_array(out, &writing->array);
        }
    }
}

#define PUT(writing, ...) pg_put_element((writing)->out, &(writing)->array, __VA_ARGS__)

static void put_opening(struct writing *writing) {
    struct opening_row opening;
    if (!writing->ops->opening(writing->snapshot, writing->run, &opening)) {
        is_sound(writing);
        opening = (struct opening_row){.policy = "", .opened_us = writing->run->active_us};
    }
    const char *launch = shipping_launch(writing->snapshot, writing->run);
    is_sound(writing);
    PUT(writing, PG_TEXT(writing->run->id), PG_TEXT(opening.group), PG_TEXT(launch),
        PG_TEXT(opening.name), PG_TEXT(opening.owner), PG_TEXT(opening.engine),
        PG_TEXT(opening.stream), PG_TEXT(opening.policy), PG_INT(writing->run->worlds),
        PG_REAL(opening.dt_s), PG_INT(opening.opened_us));
}

static void put_tag(void *context, const char *key, const char *value) {
    struct writing *writing = context;
    PUT(writing, PG_TEXT(key), PG_TEXT(value));
}

static void put_tags(struct writing *writing) {
    writing->ops->tags(writing->snapshot, writing->run, writing, put_tag);
}

static void put_part(void *context, int64_t number, const char *name, const char *body) {
    struct writing *writing = context;
    PUT(writing, PG_INT(number), PG_TEXT(name), PG_TEXT(body));
    writing->followed->parts = smaller(number, STORE_MAX_NUMBER) + 1;
}

/* Episodes name parts by number, so new ones cannot wait. */
static void put_new_parts(struct writing *writing) {
    shipping_parts(writing->snapshot, writing->run, writing->followed->parts, writing, put_part);
}

/* A sender may describe a part again. */
static void put_all_parts(struct writing *writing) {
    shipping_parts(writing->snapshot, writing->run, 0, writing, put_part);
}

static void put_sample(void *context, int64_t kind, int64_t share, int64_t reasons) {
    struct writing *writing = context;
    PUT(writing, PG_INT(kind), PG_INT(share), PG_INT(reasons));
}

static void put_samples(struct writing *writing) {
    shipping_samples(writing->snapshot, writing->run, writing, put_sample);
}

static void put_findings(struct writing *writing) {
    struct findings findings = writing->ops->findings(writing->snapshot, writing->run);
    for (size_t i = 0; i < findings.count; i++) {
        const struct finding *finding = &findings.items[i];
        PUT(writing, PG_INT(i), PG_TEXT(finding->code), PG_TEXT(finding->a), PG_TEXT(finding->b),
            PG_INT(finding->count), PG_TEXT(finding->message));
    }
    findings_free(&findings);
}

static void put_pairs(struct writing *writing) {
    struct buf list = writing->ops->pairs(writing->snapshot, (struct run_list){writing->run, 1},
                                          &writing->pair_episodes);
    const struct pair_row *rows = (const struct pair_row *)list.data;
    for (size_t i = 0; i < list.size / sizeof *rows; i++) {
        const struct pair_row *row = &rows[i];
        PUT(writing, PG_INT(row->pair.a), PG_INT(row->pair.b), PG_INT(row->pair.flags),
            PG_REAL(row->pair.depth_m), PG_INT(row->episodes), PG_INT(row->failed),
            PG_INT(row->world), PG_INT(row->episode));
    }
    buf_free(&list);
}

static void put_cause(void *context, const struct cause_row *cause) {
    struct writing *writing = context;
    uint32_t a = cause->parts[0].number;
    uint32_t b = cause->parts[1].number;
    PUT(writing, PG_INT(cause->flag), PG_INT_IF(a != PART_NONE, a), PG_INT_IF(b != PART_NONE, b),
        PG_BOOL(cause->failed), PG_INT(cause->episodes), PG_REAL(cause->depth_m),
        PG_INT(cause->first.at_us), PG_INT(cause->first.world), PG_INT(cause->first.episode),
        PG_INT(cause->last.at_us), PG_INT(cause->last.world), PG_INT(cause->last.episode));
}

static void put_causes(struct writing *writing) {
    writing->ops->causes(writing->snapshot, writing->run, writing, put_cause);
}

static void put_trend(struct writing *writing) {
    struct trend trend;
    uint64_t numbers[4 * TREND_BUCKETS];
    size_t count = 0;
    writing->ops->trend(writing->snapshot, writing->run, &trend);
    for (uint32_t i = 0; i < trend.count; i++) {
        numbers[count++] = trend.buckets[i].episodes;
        numbers[count++] = trend.buckets[i].flagged;
        numbers[count++] = trend.buckets[i].failed;
        numbers[count++] = (uint64_t)trend.buckets[i].ended_us;
    }
    PUT(writing, PG_INTS(numbers, count));
}

static void put_one_series(void *context, const struct series_row *row) {
    struct writing *writing = context;
    PUT(writing, PG_INT(row->period), PG_TEXT(row->name), PG_INT(row->ended_us),
        PG_BLOB(row->totals.at, row->totals.left));
}

static void put_series(struct writing *writing) {
    writing->ops->series(writing->snapshot, writing->run, writing, put_one_series);
}

static void put_state(void *bytes, struct cursor state) {
    world_block_put_state(bytes, state);
}

static void put_world_block(struct writing *writing, uint32_t first, struct buf *bytes) {
    struct tally_block block;
    buf_clear(bytes);
    writing->ops->tallies(writing->snapshot, writing->run, first, &block);
    if (is_sound(writing)) {
        world_block_put_tallies(bytes, &block);
    }
    size_t tally_bytes = bytes->size;
    shipping_worlds(writing->snapshot, writing->run, &block, bytes, put_state);
    is_sound(writing);
    if (bytes->failed) {
        writing->out->failed = true;
        return;
    }
    PUT(writing, PG_INT(first), PG_BLOB(bytes->data, tally_bytes),
        PG_BLOB(bytes->data + tally_bytes, bytes->size - tally_bytes));
}

/* As many as the batch has room for, and at least one block. */
static void put_worlds(struct writing *writing) {
    uint32_t *next = &writing->followed->next_world;
    struct buf bytes = {0};
    while (*next < writing->run->worlds) {
        put_world_block(writing, *next, &bytes);
        *next += TALLY_BLOCK_WORLDS;
        if (writing->out->size >= writing->batch->limit_bytes) {
            break;
        }
    }
    if (*next >= writing->run->worlds) {
        *next = 0;
    }
    buf_free(&bytes);
}

/* Returns whether a round of details began. */
static bool put_arrays(struct writing *writing) {
    struct followed_run *followed = writing->followed;
    uint64_t *hashes = followed->hashes;
    bool is_due = are_details_due(followed, writing->run);
    bool has_details = is_due && writing->out->size < writing->batch->limit_bytes;
    bool begins = has_details && !followed->next_world;
    put_array(writing, followed->is_new, put_opening, NULL);
    put_array(writing, followed->is_new, put_tags, NULL);
    int64_t start_ns = clock_thread_cpu_ns();
    if (begins) {
        followed->round = version_of(writing->run);
        followed->round_cost_ns = 0;
        put_array(writing, true, put_all_parts, &hashes[SECTION_PARTS]);
    } else {
        put_array(writing, true, put_new_parts, NULL);
    }
    put_array(writing, true, put_samples, &hashes[SECTION_SAMPLES]);
    put_array(writing, begins, put_findings, &hashes[SECTION_FINDINGS]);
    put_array(writing, begins, put_pairs, &hashes[SECTION_PAIRS]);
    put_array(writing, begins, put_causes, &hashes[SECTION_CAUSES]);
    put_array(writing, begins, put_trend, &hashes[SECTION_TREND]);
    put_array(writing, begins, put_series, &hashes[SECTION_SERIES]);
    put_array(writing, has_details, put_worlds, NULL);
    followed->round_cost_ns += clock_thread_cpu_ns() - start_ns;
    if (has_details && !followed->next_world) {
        int64_t rate_hz = writing->batch->uplink->options->rate_hz;
        int64_t pause_ns = followed->round_cost_ns * DETAILS_PAUSE_FACTOR / rate_hz;
        followed->details = followed->round;
        followed->details_due_ns =
            clock_monotonic_ns() + smaller(pause_ns, LONGEST_DETAILS_PAUSE_NS);
    }
    writing->batch->has_more |= is_due && (!has_details || followed->next_world);
    return begins;
}

static struct pg_value counts_of(const uint64_t *counts, size_t count) {
    while (count > 0 && counts[count - 1] == 0) {
        count--;
    }
    return PG_INTS(counts, count);
}

void run_put(struct batch *batch, struct followed_run *followed, const struct run_row *run) {
    struct writing writing = {.batch = batch,
                              .ops = batch->ops,
                              .snapshot = batch->snapshot,
                              .followed = followed,
                              .run = run,
                              .out = batch->out,
                              .row = pg_begin_element(batch->out, &batch->array)};
    bool has_pairs = put_arrays(&writing);
    const char *note = NULL;
    bool is_pinned = batch->ops->pin(batch->snapshot, run, &note);
    struct damage_row damage = {0};
    bool is_damaged = batch->ops->excuse(batch->snapshot, run, &damage);
    pg_put_fields(batch->out, &writing.row, PG_INT(run->key), PG_INT(run->state), PG_INT(run->seq),
                  PG_INT(run->totals.frames), PG_INT(run->totals.contacts), PG_INT(run->active_us),
                  PG_INT(run->closed_us), PG_INT(run->worst_status), PG_INT(run->seen_flags),
                  counts_of(run->world_counts, STATUS_COUNT),
                  counts_of(run->episode_counts, STATUS_COUNT),
                  counts_of(run->flag_counts, FLAG_CAPACITY), PG_INT(run->failure_world),
                  PG_INT(run->failure_episode), PG_INT(run->failure_us),
                  PG_INT(run->attachment_bytes), PG_BOOL(is_pinned), PG_TEXT(note),
                  PG_TEXT(is_damaged ? damage.cause : NULL), PG_INT_IF(is_damaged, damage.found_us),
                  PG_BOOL(damage.is_set_aside), PG_BOOL(run->is_unreadable),
                  PG_INT_IF(has_pairs, writing.pair_episodes), PG_BOOL(is_behind(followed, run)));
    pg_end_row(batch->out, &writing.row);
    followed->is_new = false;
    followed->row = version_of(run);
    followed->active_us = run->active_us;
    followed->damage_us = damage.found_us;
    followed->needs_look = run->state == RUN_LIVE || is_behind(followed, run);
}
