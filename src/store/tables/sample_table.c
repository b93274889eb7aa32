#include "store/tables/sample_table.h"

/* A run's later kinds share one sample, so that its firsts and latests are bounded too. */
#define MAX_KINDS 1000
/* All of a run's failures together may be this many times the count for one kind. */
#define FULL_KINDS 10
/* A sample past its count falls to this much of it, so that it is not thinned at every commit. */
#define SHRINK_TO 0.75
#define TICKET_BITS 32

#define SELECT_SAMPLES                                                                             \
    "SELECT kind, share, kept, old, bytes, first_id, last_id, reasons, due FROM samples"           \
    " WHERE run = ?"

static struct sample *known(const struct samples *samples, int64_t kind) {
    uint32_t at = table_get(&samples->row_at, (uint64_t)kind);
    if (at == TABLE_NONE) {
        return NULL;
    }
    return (struct sample *)samples->rows.data + at;
}

static struct sample *remember(struct samples *samples, struct rows row) {
    int64_t kind = rows_integer(row, 0);
    struct sample *sample = known(samples, kind);
    if (sample) {
        return sample;
    }
    uint32_t at = (uint32_t)(samples->rows.size / sizeof *sample);
    sample = buf_extend(&samples->rows, sizeof *sample);
    if (!sample) {
        db_no_memory(samples->db);
        return NULL;
    }
    *sample = (struct sample){.kind = kind,
                              .share = rows_integer(row, 1),
                              .kept = rows_integer(row, 2),
                              .old = rows_integer(row, 3),
                              .bytes = rows_integer(row, 4),
                              .first_id = rows_integer(row, 5),
                              .last_id = rows_integer(row, 6),
                              .reasons = (uint32_t)rows_integer(row, 7),
                              .due = rows_integer(row, 8)};
    if (!table_put(&samples->row_at, (uint64_t)kind, at)) {
        db_no_memory(samples->db);
        return NULL;
    }
    return sample;
}

static struct sample *find(struct samples *samples, int64_t kind) {
    struct sample *sample = known(samples, kind);
    if (sample) {
        return sample;
    }
    struct rows row =
        db_query(samples->db, SELECT_SAMPLES " AND kind = ?", DB_INT(samples->run), DB_INT(kind));
    if (!rows_next(row)) {
        return NULL;
    }
    return remember(samples, row);
}

static void save(const struct samples *samples, const struct sample *sample) {
    db_run(samples->db, "REPLACE INTO samples VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
           DB_INT(samples->run), DB_INT(sample->kind), DB_INT(sample->share), DB_INT(sample->kept),
           DB_INT(sample->old), DB_INT(sample->bytes), DB_INT(sample->first_id),
           DB_INT(sample->last_id), DB_INT(sample->reasons), DB_INT(sample->due));
}

struct sample *samples_get(struct samples *samples, int64_t kind) {
    struct sample *sample = find(samples, kind);
    if (sample) {
        return sample;
    }
    if (kind != KIND_NEVER_FAILED) {
        sample = find(samples, KIND_OTHER_FAILURES);
        if (sample) {
            return sample;
        }
        if (db_integer(samples->db, "SELECT count(*) FROM samples WHERE run = ? AND kind > ?",
                       DB_INT(samples->run), DB_INT(KIND_OTHER_FAILURES)) >= MAX_KINDS) {
            kind = KIND_OTHER_FAILURES;
        }
    }
    save(samples, &(struct sample){.kind = kind, .share = SHARE_WHOLE});
    return find(samples, kind);
}

void samples_load_all(struct samples *samples) {
    struct rows rows = db_query(samples->db, SELECT_SAMPLES, DB_INT(samples->run));
    while (rows_next(rows)) {
        remember(samples, rows);
    }
}

void samples_save(struct samples *samples) {
    SAMPLES_FOREACH(sample, samples) {
        if (sample->changed) {
            save(samples, sample);
        }
    }
    table_free(&samples->row_at);
    buf_free(&samples->rows);
}

/* SplitMix64's finalizer. Stored samples depend on it. */
static uint64_t mix(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/*
 * The ticket is the episode's number with its bits reversed, and each flipped at random by the bits
 * above it. A share of 1/8 so takes exactly one of each 8 episodes of a world, and which one
 * follows no pattern that a task's own cycle of worlds or episodes could share.
 */
static bool ticket_bit(uint64_t seed, uint64_t episode, uint64_t bit) {
    episode >>= bit;
    return (episode ^ mix(seed + (episode >> 1) * TICKET_BITS + bit)) & 1;
}

static uint64_t ticket_seed(int64_t run, uint32_t world) {
    return mix((uint64_t)run * JUDGE_MAX_WORLDS + world);
}

int64_t sample_ticket(int64_t run, uint32_t world, uint64_t episode) {
    uint64_t seed = ticket_seed(run, world);
    int64_t ticket = 0;
    for (uint64_t bit = 0; bit < TICKET_BITS; bit++) {
        ticket = ticket << 1 | ticket_bit(seed, episode, bit);
    }
    return ticket;
}

/* It compares from the highest bit, and so seldom needs more than two of the ticket's. */
bool sample_includes(const struct sample *sample, int64_t run, uint32_t world, uint64_t episode) {
    if (sample->share >= SHARE_WHOLE) {
        return true;
    }
    uint64_t seed = ticket_seed(run, world);
    for (uint64_t bit = 0; bit < TICKET_BITS; bit++) {
        bool in_ticket = ticket_bit(seed, episode, bit);
        bool in_share = (uint64_t)sample->share >> (TICKET_BITS - 1 - bit) & 1;
        if (in_ticket != in_share) {
            return in_share;
        }
    }
    return false;
}

void sample_add(struct sample *sample, int64_t id, int64_t bytes) {
    if (!sample->first_id) {
        sample->first_id = id;
    }
    sample->last_id = id;
    sample->kept++;
    sample->bytes += bytes;
    sample->changed = true;
}

void sample_shrink(struct sample *sample, double fraction, enum loss_reason reason) {
    sample->share = (int64_t)((double)sample->share * smaller(fraction, SHRINK_TO));
    sample->reasons |= 1U << reason;
    sample->due = true;
    sample->changed = true;
}

/* The rows that are held to a count: not the old ones, unless the operator has asked. */
static int64_t counted_rows(const struct sample *sample, const struct store_options *options) {
    if (options->thin_old_failures) {
        return sample->kept;
    }
    return sample->kept - sample->old;
}

/* A sample that has only its first and its latest, or no share left, cannot shrink. */
static int64_t removable_rows(const struct sample *sample, int64_t rows) {
    if (sample->share <= 0) {
        return 0;
    }
    return larger(rows - 2, 0);
}

int64_t sample_removable_bytes(const struct sample *sample, const struct store_options *options) {
    int64_t rows = sample->kept;
    if (sample->kind != KIND_NEVER_FAILED) {
        rows = counted_rows(sample, options);
    }
    return sample->bytes / larger(sample->kept, 1) * removable_rows(sample, rows);
}

static bool is_past(uint64_t count, uint64_t limit) {
    return limit && count > limit;
}

bool samples_may_be_full(const struct run_row *run, const struct store_options *options) {
    uint64_t failed = run->episode_counts[STATUS_INVALID];
    return is_past(failed, options->keep_failures) ||
           is_past(run_ended_episodes(run) - failed, options->keep_episodes);
}

/* The failures that could go, if each kind had at most `count` of them. */
static int64_t failures_within(const struct samples *samples, const struct store_options *options,
                               int64_t count) {
    int64_t total = 0;
    SAMPLES_FOREACH(sample, samples) {
        if (sample->kind != KIND_NEVER_FAILED) {
            total += removable_rows(sample, smaller(counted_rows(sample, options), count));
        }
    }
    return total;
}

/* The count for each kind of failure. With many kinds it is lower, so the commonest pay. */
static int64_t count_for_failures(const struct samples *samples,
                                  const struct store_options *options) {
    int64_t count = (int64_t)options->keep_failures;
    int64_t in_all = FULL_KINDS * count;
    while (failures_within(samples, options, count) > in_all) {
        count -= count / 16 + 1;
    }
    return count;
}

void samples_hold_to_counts(struct samples *samples, const struct store_options *options) {
    samples_load_all(samples);
    SAMPLES_FOREACH(sample, samples) {
        if (sample->due) {
            return;
        }
    }
    int64_t for_failures = count_for_failures(samples, options);
    SAMPLES_FOREACH(sample, samples) {
        int64_t count = for_failures;
        if (sample->kind == KIND_NEVER_FAILED) {
            count = (int64_t)options->keep_episodes;
        }
        int64_t rows = counted_rows(sample, options);
        if (removable_rows(sample, rows) && is_past((uint64_t)rows, (uint64_t)count)) {
            sample_shrink(sample, SHRINK_TO * (double)count / (double)rows, LOST_TO_COUNT);
        }
    }
}
