#include "store/upkeep/age_clock.h"

#include "base/clock.h"

#include <inttypes.h>
#include <time.h>

#define US_PER_S INT64_C(1000000)
/* The wall clock has jumped when it strays this far from the time since boot between readings. */
#define JUMP_US (2 * US_PER_S)
#define SAVE_EVERY_S 60
#define SAVE_EVERY_NS (SAVE_EVERY_S * NS_PER_S)
/* A stop counts towards ages if it is within a tenth of the age limit, or this short. */
#define SHORT_STOP_S 90
/* The same while there is no limit, for one that is set later. */
#define STOP_WITHOUT_LIMIT_S 86400

/* A stop is measured from when the clock was last saved, which may be well before it began. */
static int64_t longest_stop_us(const struct store_options *options) {
    int64_t stop_s = STOP_WITHOUT_LIMIT_S;
    if (options->max_age_s) {
        stop_s = larger(options->max_age_s / 10, SHORT_STOP_S);
    }
    return smaller(stop_s + SAVE_EVERY_S, INT64_MAX / US_PER_S) * US_PER_S;
}

static int64_t since_boot_us(void) {
    struct timespec time;
    clock_gettime(CLOCK_BOOTTIME, &time);
    return time.tv_sec * US_PER_S + time.tv_nsec / 1000;
}

static struct age_clock load(struct db *db) {
    struct age_clock clock = {
        .offset_us = db_integer(db, "SELECT offset_us FROM clock_eras ORDER BY rowid DESC")};
    struct rows row = db_query(db, "SELECT clock_us, clock_episode, clock_event FROM counters");
    if (rows_next(row)) {
        clock.wall_us = rows_integer(row, 0);
        clock.last_episode = rows_integer(row, 1);
        clock.last_event = rows_integer(row, 2);
    }
    return clock;
}

/* How far the wall clock has jumped between two readings, or 0. */
static int64_t jump_us(const struct age_clock *before, const struct age_clock *now,
                       const struct store_options *options) {
    int64_t moved_us = now->wall_us - before->wall_us;
    int64_t allowed_us = longest_stop_us(options);
    if (before->save_due_ns) {
        moved_us -= now->since_boot_us - before->since_boot_us;
        allowed_us = JUMP_US;
    }
    if (moved_us < -JUMP_US || moved_us > allowed_us) {
        return moved_us;
    }
    return 0;
}

static void warn_of_jump(const struct store_options *options, int64_t by_us, bool at_start) {
    if (by_us < 0) {
        store_warn(options, "the clock went back by %" PRId64 " s; ages go on as if it had not",
                   -by_us / US_PER_S);
        return;
    }
    store_warn(options,
               "the clock jumped ahead by %" PRId64 " s%s; max-age does not count that time",
               by_us / US_PER_S, at_start ? ", or the daemon was stopped for so long" : "");
}

bool age_clock_read(struct age_clock *clock, struct sqlite_store *store, struct error *error) {
    struct db *db = &store->writer;
    db_run(db, "BEGIN");
    struct age_clock before = clock->save_due_ns ? *clock : load(db);
    struct age_clock now = before;
    now.last_episode = db_integer(db, "SELECT last_episode FROM counters");
    now.last_event = db_integer(db, "SELECT last_event FROM counters");
    now.wall_us = clock_wall_us();
    now.since_boot_us = since_boot_us();
    now.monotonic_ns = clock_monotonic_ns();
    int64_t by_us = jump_us(&before, &now, &store->options);
    if (by_us) {
        now.offset_us += by_us;
        db_run(db, "INSERT INTO clock_eras VALUES (?, ?, ?, ?)", DB_INT(before.last_episode),
               DB_INT(before.last_event), DB_INT(now.offset_us),
               DB_INT(now.wall_us - now.offset_us));
    }
    if (!before.save_due_ns) {
        now.save_due_ns = now.monotonic_ns + SAVE_EVERY_NS;
    }
    bool is_stale = !before.save_due_ns && now.wall_us - before.wall_us > JUMP_US;
    if (by_us || is_stale || now.monotonic_ns >= now.save_due_ns) {
        db_run(db, "UPDATE counters SET clock_us = ?, clock_episode = ?, clock_event = ?",
               DB_INT(now.wall_us), DB_INT(now.last_episode), DB_INT(now.last_event));
        now.save_due_ns = now.monotonic_ns + SAVE_EVERY_NS;
    }
    if (!db_end(db, error)) {
        return false;
    }
    if (by_us && store->options.max_age_s) {
        warn_of_jump(&store->options, by_us, !before.save_due_ns);
    }
    *clock = now;
    return true;
}

/* `era` gives the offset and the beginning of the row's era, or nothing before the first jump. */
static int64_t age_us(const struct age_clock *clock, struct rows era, int64_t at_us) {
    int64_t now_us = clock->wall_us - clock->offset_us;
    /* Stored times are not to be trusted with the room that the sums below need. */
    at_us = smaller(larger(at_us, 0), INT64_MAX / 2);
    if (!rows_next(era)) {
        return now_us - at_us;
    }
    at_us -= rows_integer(era, 0);
    int64_t began_us = rows_integer(era, 1);
    /* A row that was on its way when the clock jumped has a time from the era before. */
    if (at_us < began_us || at_us > now_us + JUMP_US) {
        return now_us - began_us;
    }
    return now_us - at_us;
}

#define SELECT_ERA(column)                                                                         \
    "SELECT offset_us, began_us FROM clock_eras WHERE " column " < ? ORDER BY rowid DESC"

int64_t age_of_episode_us(const struct age_clock *clock, struct db *db, int64_t id, int64_t at_us) {
    return age_us(clock, db_query(db, SELECT_ERA("after_episode"), DB_INT(id)), at_us);
}

int64_t age_of_event_us(const struct age_clock *clock, struct db *db, int64_t id, int64_t at_us) {
    return age_us(clock, db_query(db, SELECT_ERA("after_event"), DB_INT(id)), at_us);
}
