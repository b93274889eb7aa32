/*
 * Choosing who pays once the store is past its size. The run with the most that sampling can remove
 * pays first. Only when runs take most of the room by merely existing are some deleted whole. Sizes
 * of runs are estimates, which decide who pays; whether anyone does is decided by the file's pages.
 */
#include "store/upkeep/retention_work.h"

#include "base/clock.h"
#include "store/sqlite/file.h"
#include "store/write/attachments.h"

#include <stdlib.h>

/* However much is protected, samples and whole runs are left these parts of the limit. */
#define SAMPLES_FLOOR_PARTS 20
#define RUNS_FLOOR_PARTS 4
/* A plan to delete runs covers this part of the limit. */
#define DELETE_PARTS 20
/* Runs that take less than this together are never deleted: an empty store is about as large. */
#define RUNS_FLOOR_BYTES (256 << 10)
/* A plan is made again once the store has grown by this part of the limit. */
#define GROWTH_PARTS 50
/* Making plans takes no more than about this part of the writer's time, unless the store grows. */
#define PLANNING_PARTS 100
/* After a start, a run that was connected has this long to come back before it may be deleted. */
#define RESUME_GRACE_NS (900 * NS_PER_S)
/* The store may pass its limit by this part of it, while it waits for a shipper that keeps up. */
#define SHIPPING_SLACK_PARTS 20
#define WARN_EVERY_NS (3600 * NS_PER_S)

struct holder {
    int64_t run;
    int64_t removable_bytes; /* by sampling */
    int64_t lasting_bytes;   /* the rest, or 0 if the run may not be deleted */
    uint64_t name_hash;      /* of its owner and its name */
    int64_t last_event;
    double weight; /* the heaviest is deleted first */
};

struct survey {
    struct buf holders;
    int64_t removable_bytes;
    int64_t lasting_bytes;
};

/* NOLINTBEGIN(bugprone-macro-parentheses): the first argument is a name to declare */
#define HOLDERS_FOREACH(holder, survey)                                                            \
    for (struct holder *holder = (struct holder *)(survey)->holders.data;                          \
         (uintptr_t)holder - (uintptr_t)(survey)->holders.data < (survey)->holders.size; holder++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* The columns of survey_runs. */
enum {
    KEY,
    NAME,
    STATE,
    ACTIVE_US,
    IS_NEWEST,
    IS_OLD,
    ATTACHED,
    SHARED,
    FIXED
};

static bool may_come_back(const struct work *work, int64_t active_us) {
    const struct retention *retention = work->retention;
    int64_t uptime_ns = retention->clock.monotonic_ns - retention->started_ns;
    int64_t silence_us = retention->clock.wall_us - active_us;
    return uptime_ns < RESUME_GRACE_NS && silence_us > uptime_ns / 1000;
}

static bool may_delete(const struct work *work, struct rows row) {
    int64_t state = rows_integer(row, STATE);
    if (state == RUN_LIVE || rows_integer(row, IS_NEWEST)) {
        return false;
    }
    if (rows_integer(row, IS_OLD) && !work->options->thin_old_failures) {
        return false;
    }
    return state == RUN_CLOSED || !may_come_back(work, rows_integer(row, ACTIVE_US));
}

/* A run's model is charged to the first episode that has it, and thinning never removes that. */
static int64_t removable_bytes(struct work *work, int64_t run, const struct sample *sample) {
    struct sample rest = *sample;
    struct stored_episode first;
    if (rest.kept > 2 && episode_load(work->db, rest.first_id, &first)) {
        rest.bytes -=
            attachments_charged(work->db, run, first.summary.world, (int64_t)first.summary.episode);
    }
    return larger(sample_removable_bytes(&rest, work->options), 0);
}

/* `row` is one of survey_runs. */
static struct holder weigh(struct work *work, struct rows row) {
    const char *name = rows_text(row, NAME);
    struct holder holder = {.run = rows_integer(row, KEY),
                            .name_hash = name ? hash_bytes(name, strlen(name)) : 0};
    int64_t bytes = 0;
    struct samples samples = {.db = work->db, .run = holder.run};
    samples_load_all(&samples);
    SAMPLES_FOREACH(sample, &samples) {
        bytes += sample->bytes;
        holder.removable_bytes += removable_bytes(work, holder.run, sample);
    }
    samples_save(&samples);
    if (!may_delete(work, row)) {
        return holder;
    }
    bytes = larger(bytes, rows_integer(row, ATTACHED)) - rows_integer(row, SHARED);
    holder.lasting_bytes = rows_integer(row, FIXED) + larger(bytes - holder.removable_bytes, 0);
    struct mark_scan events =
        marks_scan(work->db, holder.run, MARK_EVENT, MARK_EVENT, true, STORE_MAX_NUMBER);
    marks_next(&events, &holder.last_event);
    return holder;
}

_Static_assert(JUDGE_MAX_WORLDS == 1 << 20, "survey_runs spells it out");

/*
 * Content that several runs attach is stored once, so it counts only for the last of them. The
 * numbers are about what each row takes beside its text or state, with its index entries.
 */
static void survey_runs(struct work *work, bool only_shipped, struct survey *survey) {
    struct rows rows = db_query(
        work->db,
        "SELECT key, printf('%s %s', owner, name), state, active_us,"
        " key = (SELECT max(key) FROM runs), key <= (SELECT old_runs_through FROM counters),"
        " attachment_bytes,"
        " (SELECT total(charged) FROM attachments a WHERE run = r.key AND charged AND EXISTS"
        "  (SELECT 1 FROM attachments b WHERE b.content = a.content AND b.run > a.run)),"
        " 800 + length(policy)"
        " + min(worlds, frames) * (SELECT ifnull(avg(length(state)) + 40, 0) FROM (SELECT state"
        "  FROM worlds w WHERE w.key >= r.key << 20 AND w.key < (r.key + 1) << 20 LIMIT 16))"
        " + (SELECT total(length(t.key) + length(value) + 10) FROM tags t WHERE run = r.key)"
        " + (SELECT coalesce(max(number), 0) * 50 FROM parts WHERE run = r.key)"
        " + (SELECT count(*) * 100 FROM pairs WHERE run = r.key)"
        " + (SELECT count(*) * 80 FROM causes WHERE run = r.key)"
        " + (SELECT total(length(totals) + 40) FROM series WHERE run = r.key)"
        " + (SELECT total(length(totals) + 40) FROM reopenable_series WHERE run = r.key)"
        " + (SELECT total(length(message) + 80) FROM findings WHERE run = r.key)"
        " FROM runs r CROSS JOIN progress p"
        " WHERE p.run = r.key AND key NOT IN (SELECT run FROM pins)");
    while (rows_next(rows)) {
        if (is_spared_for(work, rows_integer(rows, KEY), SPARED_FOR_DAMAGE)) {
            continue;
        }
        if (only_shipped &&
            unshipped_has_run(&work->retention->unshipped, work->db, rows_integer(rows, KEY))) {
            continue;
        }
        struct holder holder = weigh(work, rows);
        survey->removable_bytes += holder.removable_bytes;
        survey->lasting_bytes += holder.lasting_bytes;
        buf_put(&survey->holders, &holder, sizeof holder);
    }
}

#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static int most_removable_first(const void *left, const void *right) {
    const struct holder *a = left;
    const struct holder *b = right;
    return COMPARE(b->removable_bytes, a->removable_bytes);
}

static int by_name(const void *left, const void *right) {
    const struct holder *a = left;
    const struct holder *b = right;
    return COMPARE(a->name_hash, b->name_hash);
}

static int latest_first(const void *left, const void *right) {
    const struct holder *a = left;
    const struct holder *b = right;
    return COMPARE(b->last_event, a->last_event);
}

static int heaviest_first(const void *left, const void *right) {
    const struct holder *a = left;
    const struct holder *b = right;
    return COMPARE(b->weight, a->weight);
}

static void sort(struct survey *survey, int (*order)(const void *, const void *)) {
    qsort(survey->holders.data, survey->holders.size / sizeof(struct holder), sizeof(struct holder),
          order);
}

/* Those that hold more than the largest will once it has paid. */
static void plan_shrinking(struct size_plan *plan, struct survey *survey) {
    sort(survey, most_removable_first);
    int64_t most_bytes = ((struct holder *)survey->holders.data)->removable_bytes;
    HOLDERS_FOREACH(holder, survey) {
        if (holder->removable_bytes > most_bytes / 4 * 3) {
            buf_put(&plan->runs, &holder->run, sizeof holder->run);
        }
    }
}

/* Sets `name_hash` to the name whose runs hold the most, and gives what they hold. */
static int64_t heaviest_name(struct survey *survey, uint64_t *name_hash) {
    sort(survey, by_name);
    int64_t most_bytes = 0;
    int64_t bytes = 0;
    uint64_t name = 0;
    HOLDERS_FOREACH(holder, survey) {
        bytes = holder->lasting_bytes + (holder->name_hash == name ? bytes : 0);
        name = holder->name_hash;
        if (bytes > most_bytes) {
            most_bytes = bytes;
            *name_hash = name;
        }
    }
    return most_bytes;
}

/*
 * A run's weight is its size times its place, counted from the one that was in use last. So large
 * runs go before small ones, and old ones before new. A flood of runs under one name pays alone.
 */
static void plan_deleting(struct size_plan *plan, struct survey *survey, int64_t wanted_bytes) {
    uint64_t name_hash = 0;
    bool one_name_pays = heaviest_name(survey, &name_hash) > survey->lasting_bytes / 4;
    sort(survey, latest_first);
    double place = 0;
    HOLDERS_FOREACH(holder, survey) {
        place += holder->lasting_bytes > 0;
        holder->weight = place * (double)holder->lasting_bytes;
    }
    sort(survey, heaviest_first);
    HOLDERS_FOREACH(holder, survey) {
        if (!holder->lasting_bytes || (one_name_pays && holder->name_hash != name_hash)) {
            continue;
        }
        buf_put(&plan->runs, &holder->run, sizeof holder->run);
        wanted_bytes -= holder->lasting_bytes;
        if (wanted_bytes <= 0) {
            break;
        }
    }
    plan->deletes = true;
}

static void warn_of_size(struct work *work, struct size_plan *plan) {
    if (clock_monotonic_ns() < plan->warning_due_ns) {
        return;
    }
    plan->warning_due_ns = clock_monotonic_ns() + WARN_EVERY_NS;
    store_warn(
        work->options,
        "the store is past its size limit and will go on growing: it uses %.1f MiB, max-store "
        "is %.1f MiB, and what is left is pinned or protected. Unpin or delete runs, set "
        "thin-old-failures or max-age, or raise max-store",
        (double)plan->used_bytes / (1 << 20), (double)work->options->max_bytes / (1 << 20));
}

/* While the fleet is out of reach, the runs that it has in full pay first, down to the last. */
static void plan_for_shipped(struct work *work, struct size_plan *plan, int64_t max_bytes) {
    struct survey survey = {0};
    survey_runs(work, true, &survey);
    if (survey.holders.failed) {
        db_no_memory(work->db);
    } else if (survey.removable_bytes > max_bytes / SAMPLES_FLOOR_PARTS) {
        plan_shrinking(plan, &survey);
    } else if (survey.lasting_bytes > 0) {
        plan_deleting(plan, &survey, max_bytes / DELETE_PARTS);
    }
    buf_free(&survey.holders);
}

static void plan_for_all(struct work *work, struct size_plan *plan, int64_t max_bytes) {
    struct survey survey = {0};
    survey_runs(work, false, &survey);
    bool can_shrink = survey.removable_bytes > max_bytes / SAMPLES_FLOOR_PARTS;
    bool can_delete = survey.lasting_bytes > larger(max_bytes / RUNS_FLOOR_PARTS, RUNS_FLOOR_BYTES);
    if (survey.holders.failed || work->db->error.code) {
        db_no_memory(work->db);
    } else if (can_delete && (!can_shrink || survey.lasting_bytes > 2 * survey.removable_bytes)) {
        plan_deleting(plan, &survey, max_bytes / DELETE_PARTS);
    } else if (can_shrink) {
        plan_shrinking(plan, &survey);
    } else if (plan->used_bytes > work->options->max_bytes) {
        warn_of_size(work, plan);
    }
    buf_free(&survey.holders);
}

static void make_plan(struct work *work, struct size_plan *plan, uint64_t used_bytes) {
    int64_t start_ns = clock_monotonic_ns();
    int64_t max_bytes = (int64_t)smaller(work->options->max_bytes, (uint64_t)INT64_MAX);
    buf_clear(&plan->runs);
    plan->next = 0;
    plan->deletes = false;
    plan->used_bytes = used_bytes;
    struct unshipped *unshipped = &work->retention->unshipped;
    if (unshipped->is_behind) {
        plan_for_shipped(work, plan, max_bytes);
    }
    /* What is already given up, and only waits to be shipped, goes before more is chosen. */
    if (plan->runs.size == 0 && unshipped->is_waiting && !unshipped->must_go) {
        unshipped->must_go = true;
        plan->expires_ns = 0;
        return;
    }
    if (plan->runs.size == 0) {
        plan_for_all(work, plan, max_bytes);
    }
    int64_t now_ns = clock_monotonic_ns();
    plan->expires_ns = now_ns + larger(NS_PER_S, (now_ns - start_ns) * PLANNING_PARTS);
}

/* Within the run too, the kinds that hold the most pay, so a rare failure stays whole. */
static void shrink_run(struct work *work) {
    struct samples samples = {.db = work->db, .run = work->run.key};
    samples_load_all(&samples);
    int64_t most_bytes = 0;
    SAMPLES_FOREACH(sample, &samples) {
        most_bytes = larger(most_bytes, removable_bytes(work, work->run.key, sample));
    }
    SAMPLES_FOREACH(sample, &samples) {
        if (removable_bytes(work, work->run.key, sample) > most_bytes / 2) {
            sample_shrink(sample, 1, LOST_TO_SIZE);
        }
    }
    samples_save(&samples);
    /* Thinning that has paused must start again, since less is now kept of what it has passed. */
    unshipped_resume_run(&work->retention->unshipped, work->run.key);
}

bool hold_to_size(struct work *work) {
    struct size_plan *plan = &work->retention->size;
    uint64_t max_bytes = work->options->max_bytes;
    uint64_t used_bytes = store_file_used_bytes(work->db);
    struct unshipped *unshipped = &work->retention->unshipped;
    if (!max_bytes || used_bytes <= work->target_bytes) {
        unshipped->must_go = false;
        return false;
    }
    if (unshipped->is_waiting && !unshipped->is_behind &&
        used_bytes < max_bytes + max_bytes / SHIPPING_SLACK_PARTS) {
        return false;
    }
    size_t count = plan->runs.size / sizeof(int64_t);
    if ((count > 0 && plan->next == count) || clock_monotonic_ns() >= plan->expires_ns ||
        used_bytes > plan->used_bytes + max_bytes / GROWTH_PARTS) {
        make_plan(work, plan, used_bytes);
    }
    if (plan->runs.size == 0) {
        work_again_by(work, plan->expires_ns);
        return false;
    }
    int64_t key = ((int64_t *)plan->runs.data)[plan->next];
    if (is_spared_for(work, key, SPARED_FOR_NOW)) {
        /* After a passing error, such as a full disk, no other run pays in its place. */
        return false;
    }
    plan->next++;
    work->reason = LOST_TO_SIZE;
    if (!work_take_run(work, key)) {
        return true;
    }
    work->deletes_run = plan->deletes;
    if (!plan->deletes) {
        shrink_run(work);
    }
    return true;
}
