/* The indexes against a plain list of what was stored, and states that depend on the clock. */
#include "store/rig.h"

#include "store/tables/episode_table.h"
#include "support/random.h"

#include <stdlib.h>

#define WORLDS 70
#define EPISODES (EPISODE_SEGMENT_IDS * 2 + 1000)
#define PAGES_CHECKED 3

static struct fact {
    int run;
    uint32_t world;
    uint64_t number;
    enum status status;
} facts[EPISODES + 1]; /* by id */

static void store_facts(struct rig *rig) {
    static uint64_t numbers[2][WORLDS];
    struct sender senders[2];
    sender_open(&senders[0], rig, "even", WORLDS);
    sender_open(&senders[1], rig, "odd", WORLDS);
    uint64_t random = 7;
    int run = 0;
    for (int id = 1; id <= EPISODES; id++) {
        uint32_t luck = random_below(&random, 1000);
        /* World 69 ends very few episodes, and world 0 very many. */
        uint32_t world = id % 3001 == 0 ? WORLDS - 1 : id % 2 * random_below(&random, WORLDS - 1);
        enum status status = luck < 2 ? STATUS_INVALID : luck < 300 ? STATUS_DEGRADED : STATUS_OK;
        facts[id] = (struct fact){run, world, numbers[run][world]++, status};
        sender_episode(&senders[run], world, status);
        if (random_below(&random, 100) == 0 || id == EPISODES) {
            sender_add(&senders[run]);
            run = !run;
        }
        if (id % 5000 == 0) {
            cr_assert(rig_try_commit(rig));
        }
    }
    sender_end(&senders[0], RUN_DISCONNECTED);
    sender_end(&senders[1], RUN_DISCONNECTED);
}

static bool is_wanted(const struct fact *fact, const struct query *query) {
    enum status flagged_from = query->flag == FLAG_PEN_FAIL   ? STATUS_INVALID
                               : query->flag == FLAG_PEN_WARN ? STATUS_DEGRADED
                                                              : STATUS_OK;
    return fact->run == 1 && fact->status >= flagged_from &&
           (query->world == STORE_ANY || query->world == fact->world) &&
           (query->worst_status == STORE_ANY || query->worst_status == fact->status);
}

/* 0 if there is none. */
static int64_t next_wanted(const struct query *query, int64_t id) {
    do {
        id += query->order == ORDER_NEWEST ? -1 : 1;
    } while (id >= 1 && id <= EPISODES && !is_wanted(&facts[id], query));
    return id > EPISODES ? 0 : id;
}

static void check_pages(struct rig *rig, struct query query) {
    int64_t id = query.cursor != STORE_ANY     ? query.cursor
                 : query.order == ORDER_NEWEST ? EPISODES + 1
                                               : 0;
    for (int page = 0; page < PAGES_CHECKED && query.cursor; page++) {
        cJSON *answer = rig_ask(rig, view_episodes, &query);
        const cJSON *episode;
        cJSON_ArrayForEach(episode, json_get(answer, "episodes")) {
            id = next_wanted(&query, id);
            cr_assert(json_get_number(episode, "id") == (double)id &&
                      json_get_number(episode, "episode") == (double)facts[id].number);
        }
        const char *cursor = json_get_string(answer, "next_cursor");
        cr_assert_eq(cursor != NULL, next_wanted(&query, id) != 0);
        query.cursor = cursor ? strtoll(cursor, NULL, 10) : 0;
        cJSON_Delete(answer);
    }
}

static void check_filters(struct rig *rig, struct query query) {
    static const int64_t flags[] = {STORE_ANY, FLAG_PEN_WARN, FLAG_PEN_FAIL};
    static const int64_t statuses[] = {STORE_ANY, STATUS_OK, STATUS_DEGRADED, STATUS_INVALID};
    for (size_t i = 0; i < COUNT_OF(flags) * COUNT_OF(statuses); i++) {
        query.flag = flags[i % COUNT_OF(flags)];
        query.worst_status = statuses[i / COUNT_OF(flags)];
        query.cursor = STORE_ANY;
        check_pages(rig, query);
        query.cursor = EPISODE_SEGMENT_IDS + (query.order == ORDER_NEWEST ? 3 : -3);
        check_pages(rig, query);
    }
}

static void check_trend(struct rig *rig) {
    struct query query = query_for("odd");
    cJSON *answer = rig_ask(rig, view_trend, &query);
    cr_assert_geq(cJSON_GetArraySize(json_get(answer, "buckets")), 64);
    int64_t id = 0;
    const cJSON *bucket;
    cJSON_ArrayForEach(bucket, json_get(answer, "buckets")) {
        int flagged = 0;
        int failed = 0;
        for (int i = 0; i < json_get_number(bucket, "episodes"); i++) {
            id = next_wanted(&query, id);
            flagged += facts[id].status != STATUS_OK;
            failed += facts[id].status == STATUS_INVALID;
        }
        cr_assert(json_get_number(bucket, "flagged") == flagged &&
                  json_get_number(bucket, "failed") == failed);
    }
    cr_assert(id && !next_wanted(&query, id));
    cJSON_Delete(answer);
}

Test(lists, every_filter_and_order_gives_what_was_stored) {
    static const int64_t worlds[] = {STORE_ANY, 0, 65, WORLDS - 1};
    struct rig rig;
    rig_start(&rig);
    store_facts(&rig);
    struct query query = query_for("odd");
    query.limit = 3;
    for (size_t i = 0; i < 2 * COUNT_OF(worlds); i++) {
        query.world = worlds[i / 2];
        query.order = i % 2 ? ORDER_NEWEST : ORDER_OLDEST;
        check_filters(&rig, query);
    }
    for (int id = 1; id <= EPISODES; id += 997) {
        query = query_for(facts[id].run ? "odd" : "even");
        query.world = facts[id].world;
        query.episode = (int64_t)facts[id].number;
        cJSON *answer = rig_ask(&rig, view_world, &query);
        cr_assert_eq(json_get_number(answer, "id"), id);
        cJSON_Delete(answer);
    }
    check_trend(&rig);
    rig_remove(&rig);
}

static void expect_state(struct rig *rig, int state) {
    for (int asked = 0; asked < RUN_STATE_COUNT; asked++) {
        struct query query = query_defaults;
        query.state = asked;
        cJSON *answer = rig_ask(rig, view_runs, &query);
        const cJSON *run = json_get(answer, "runs")->child;
        cr_assert_eq(run != NULL, asked == state);
        cr_assert(!run || strcmp(json_get_string(run, "state"), run_state_names[state]) == 0);
        cJSON_Delete(answer);
    }
    struct store_census census;
    struct error error;
    struct snapshot *snapshot = rig->store->ops->begin(rig->store, READER_FOR_HTTP);
    rig->store->ops->census(snapshot, &census);
    cr_assert(rig->store->ops->end(snapshot, &error));
    cr_assert_eq(census.runs[state], 1);
}

Test(lists, a_silent_run_is_stale_and_one_left_by_a_crash_is_disconnected) {
    struct rig rig;
    struct sender sender;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", 1);
    sender_commit(&sender);
    expect_state(&rig, RUN_LIVE);
    sender.progress.active_us -= RUN_STALE_AFTER_US + 1;
    sender_commit(&sender);
    expect_state(&rig, RUN_STALE);
    sender_free(&sender);
    rig_close(&rig);
    rig_open(&rig);
    expect_state(&rig, RUN_DISCONNECTED);
    rig_remove(&rig);
}

Test(lists, a_run_without_a_judge_changes_only_its_state) {
    struct rig rig;
    struct sender sender;
    rig_start(&rig);
    sender_open(&sender, &rig, "run", 1);
    sender_episode(&sender, 0, STATUS_OK);
    sender_commit(&sender);
    sender_episode(&sender, 0, STATUS_OK);
    judge_free(sender.judge);
    sender.judge = NULL;
    sender_end(&sender, RUN_DISCONNECTED);
    expect_state(&rig, RUN_DISCONNECTED);
    cr_assert_eq(rig_run_number(&rig, "run", "seq"), 4);
    cr_assert_eq(rig_run_number(&rig, "run", "episodes"), 1);
    rig_remove(&rig);
}
