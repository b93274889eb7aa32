/* Failing writes, failing allocations and power cuts lose nothing acknowledged and double nothing.
 */
#include "store/rig.h"

#include "support/random.h"

#include <limits.h>
#include <sqlite3.h>
#include <stdlib.h>

#define STEPS 6
#define MESSAGES_PER_STEP 60
#define WORLDS 3

/* Random depths and resets, so that commits fall in mid-dwell, and one piece of an attachment. */
static void play_step(struct sender *sender, uint64_t step) {
    static const double depths_m[] = {0, 0.002, 0.015, 0.015};
    uint64_t random = step;
    for (int i = 0; i < MESSAGES_PER_STEP; i++) {
        uint32_t world = random_below(&random, WORLDS);
        double t_s = 0.02 * (double)sender->progress.seq;
        if (random_below(&random, 8) == 0) {
            sender_reset(sender, world);
        } else {
            uint32_t part = 1 + random_below(&random, 2);
            sender_frame(sender, world, t_s, part, depths_m[random_below(&random, 4)]);
        }
    }
    store_journal_piece(sender->journal, &(struct store_piece){.name = "steps",
                                                               .total_size = STEPS * sizeof step,
                                                               .offset = step * sizeof step,
                                                               .bytes = (const uint8_t *)&step,
                                                               .size = sizeof step});
}

static void play_the_rest(struct rig *rig) {
    struct sender sender;
    sender_open(&sender, rig, "run", WORLDS);
    cr_assert_eq(sender.progress.seq % MESSAGES_PER_STEP, 0);
    for (uint64_t step = sender.progress.seq / MESSAGES_PER_STEP; step < STEPS; step++) {
        play_step(&sender, step);
        sender_commit(&sender);
    }
    sender_end(&sender, RUN_CLOSED);
}

static uint64_t undisturbed_fingerprint(void) {
    struct rig rig;
    rig_start(&rig);
    play_the_rest(&rig);
    cr_assert_gt(rig_sql(&rig, "SELECT sum(failed) FROM pairs"), 0);
    uint64_t fingerprint = rig_fingerprint(&rig);
    rig_remove(&rig);
    return fingerprint;
}

/* Returns how many commits failed. */
static int play_with_retries(struct rig *rig, void (*repair)(void)) {
    struct sender sender;
    int failures = 0;
    sender_open(&sender, rig, "run", WORLDS);
    sender.lends = disk.fail_from % 3 == 0;
    for (uint64_t step = 0; step < STEPS; step++) {
        play_step(&sender, step);
        sender_add(&sender);
        while (!rig_try_commit(rig)) {
            failures++;
            cr_assert(rig->store->ops->activity(rig->store).failing);
            cr_assert_eq(rig_sql(rig, "SELECT seq FROM progress"), step * MESSAGES_PER_STEP);
            repair();
        }
        cr_assert_not(rig->store->ops->activity(rig->store).failing);
    }
    disk.fail_from = 0;
    sender_end(&sender, RUN_CLOSED);
    return failures;
}

static void let_the_disk_recover(void) {
    disk.fail_from = 0;
}

Test(faults, a_commit_that_fails_at_any_write_can_be_retried) {
    uint64_t expected = undisturbed_fingerprint();
    int failures = 1;
    int nth = 1;
    /* Each write of the first commit, which also starts the log; then a sample of the later ones.
     */
    for (; failures; nth += nth < 60 ? 1 : 7) {
        struct rig rig;
        rig_start(&rig);
        disk.fail_count = nth % 2 ? 1 : INT_MAX;
        disk.fail_from = disk.operations + nth;
        failures = play_with_retries(&rig, let_the_disk_recover);
        cr_assert_eq(rig_fingerprint(&rig), expected, "after failing operation %d", nth);
        rig_remove(&rig);
    }
    cr_assert_gt(nth, 100);
}

Test(faults, a_store_whose_creation_fails_at_any_write_opens_afterwards) {
    int nth = 1;
    for (bool opened = false; !opened; nth += 3) {
        struct rig rig;
        struct error error;
        rig_init(&rig);
        disk.fail_count = INT_MAX;
        disk.fail_from = disk.operations + nth;
        rig.store = store_open(&rig.options, &error);
        opened = rig.store != NULL;
        disk.fail_from = 0;
        rig_close(&rig);
        rig_open(&rig);
        cr_assert_eq(rig_sql(&rig, "SELECT count(*) FROM counters"), 1);
        rig_remove(&rig);
    }
    cr_assert_gt(nth, 20);
}

Test(faults, reads_are_served_while_the_disk_fails) {
    struct rig rig;
    struct sender sender;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", WORLDS);
    sender_episode(&sender, 0, STATUS_INVALID);
    sender_commit(&sender);
    disk.fail_count = INT_MAX;
    disk.fail_from = disk.operations + 1;
    for (int i = 0; i < 3; i++) {
        sender_episode(&sender, 0, STATUS_OK);
        sender_add(&sender);
        cr_assert_not(rig_try_commit(&rig));
        cr_assert_str_eq(error_code_name(rig.outcome.code), "store_failing");
        cr_assert_eq(rig_run_number(&rig, "run", "episodes"), 1);
    }
    disk.fail_from = 0;
    sender_end(&sender, RUN_CLOSED);
    cr_assert_eq(rig_run_number(&rig, "run", "episodes"), 4);
    cr_assert_eq(rig.store->ops->activity(rig.store).episodes[STATUS_OK], 3);
    rig_remove(&rig);
}

static struct {
    struct rig rig;
    uint64_t acknowledged_seq;
} cuts[160];
static size_t cut_count;
static _Atomic uint64_t acknowledged_seq;

static void cut_power(void) {
    static uint64_t random = 1;
    if (cut_count < COUNT_OF(cuts) && random_below(&random, 5) == 0) {
        cuts[cut_count].acknowledged_seq = acknowledged_seq;
        disk_cut_power(cuts[cut_count].rig.folder, cut_count % 2 ? &random : NULL);
        cut_count++;
    }
}

/* Through the file's creation, commits, a restart, and a checkpoint after which the log is reused.
 */
static void play_with_cuts(void) {
    struct rig rig;
    struct sender sender;
    disk.tracks_syncs = true;
    disk.before_operation = cut_power;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", WORLDS);
    for (uint64_t step = 0; step < STEPS; step++) {
        play_step(&sender, step);
        sender_add(&sender);
        if (step == 2) {
            disk.fail_count = 1;
            disk.fail_from = disk.operations + 5;
            cr_assert_not(rig_try_commit(&rig));
        }
        cr_assert(rig_try_commit(&rig));
        acknowledged_seq = sender.progress.seq;
        if (step == 4) {
            sender_free(&sender);
            rig_close(&rig);
            rig_open(&rig);
            sender_open(&sender, &rig, "run", WORLDS);
        }
    }
    sender_free(&sender);
    rig_remove(&rig);
    disk.tracks_syncs = false;
    disk.before_operation = NULL;
}

Test(faults, a_power_cut_loses_nothing_acknowledged) {
    uint64_t expected = undisturbed_fingerprint();
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        rig_init(&cuts[i].rig);
    }
    play_with_cuts();
    cr_assert(cut_count > 40 && cut_count < COUNT_OF(cuts), "%zu cuts", cut_count);
    for (size_t i = 0; i < COUNT_OF(cuts); i++) {
        struct rig *rig = &cuts[i].rig;
        if (i < cut_count) {
            rig_open(rig);
            cr_assert_geq(rig_sql(rig, "SELECT seq FROM progress"), cuts[i].acknowledged_seq);
            play_the_rest(rig);
            cr_assert_eq(rig_fingerprint(rig), expected, "after cut %zu", i);
        }
        rig_remove(rig);
    }
}

static sqlite3_mem_methods real_memory;
static _Atomic int allocations_until_failure;

static void *allocate(int size) {
    return --allocations_until_failure == 0 ? NULL : real_memory.xMalloc(size);
}

static void *reallocate(void *block, int size) {
    return --allocations_until_failure == 0 ? NULL : real_memory.xRealloc(block, size);
}

Test(faults, a_commit_for_which_sqlite_lacks_memory_can_be_retried) {
    sqlite3_config(SQLITE_CONFIG_GETMALLOC, &real_memory);
    sqlite3_mem_methods memory = real_memory;
    memory.xMalloc = allocate;
    memory.xRealloc = reallocate;
    cr_assert_eq(sqlite3_config(SQLITE_CONFIG_MALLOC, &memory), SQLITE_OK);
    uint64_t expected = undisturbed_fingerprint();
    struct rig rig;
    struct sender sender;
    int failures = 0;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", WORLDS);
    for (uint64_t step = 0; step < STEPS; step++) {
        play_step(&sender, step);
        sender_add(&sender);
        allocations_until_failure = 1;
        for (int nth = 2; !rig_try_commit(&rig); nth++) {
            cr_assert_str_eq(error_code_name(rig.outcome.code), "no_memory");
            allocations_until_failure = nth;
            failures++;
        }
    }
    allocations_until_failure = 0;
    sender_end(&sender, RUN_CLOSED);
    cr_assert_gt(failures, 50);
    cr_assert_eq(rig_fingerprint(&rig), expected);
    rig_remove(&rig);
}
