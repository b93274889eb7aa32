#include "cli/net/worlds.h"

#include "base/table.h"
#include "health/flag.h"

/* Of a larger run, only this many worlds are fetched, the worst statuses first. */
#define MAX_WORLDS_FETCHED 8192
/* The last episodes of waiting worlds are looked for among this many of the newest, per world. */
#define EPISODES_SEARCHED 4

static cJSON *fetch_worst(struct http *http, const char *run, struct error *error) {
    cJSON *worlds = NULL;
    int room = MAX_WORLDS_FETCHED;
    for (int status = STATUS_COUNT - 1; status >= 0 && room > 0; status--) {
        http_run_path(http, run, "/worlds?status=%s", status_names[status]);
        cJSON *more = http_get_list(http, "worlds", (uint64_t)room, error);
        if (!more) {
            cJSON_Delete(worlds);
            return NULL;
        }
        while (worlds && worlds->child) {
            cJSON_AddItemToArray(more, cJSON_DetachItemFromArray(worlds, 0));
        }
        cJSON_Delete(worlds);
        worlds = more;
        room = MAX_WORLDS_FETCHED - cJSON_GetArraySize(worlds);
    }
    return worlds;
}

/* The worlds that wait for the first frame of a new episode. */
struct waiting {
    cJSON *worlds;       /* the array that they are in */
    struct buf items;    /* a cJSON pointer for each */
    struct table places; /* from the key of each one's last episode to its place in `items` */
};

static uint64_t episode_key(double world, double episode) {
    const double both[] = {world, episode};
    return hash_bytes(both, sizeof both);
}

static void replace_if_waiting(void *context, const cJSON *episode) {
    struct waiting *waiting = context;
    uint64_t key =
        episode_key(json_get_number(episode, "world"), json_get_number(episode, "episode"));
    uint32_t place = table_get(&waiting->places, key);
    if (place != TABLE_NONE) {
        cJSON **item = (cJSON **)waiting->items.data + place;
        cJSON *copy = cJSON_Duplicate(episode, true);
        if (cJSON_ReplaceItemViaPointer(waiting->worlds, *item, copy)) {
            *item = copy;
        }
    }
}

static bool replace_waiting(struct http *http, const char *run, cJSON *worlds,
                            struct error *error) {
    struct waiting waiting = {.worlds = worlds};
    for (cJSON *world = worlds->child; world; world = world->next) {
        double episode = json_get_number(world, "episode");
        if (json_get_number(world, "frames") == 0 && episode > 0) {
            uint64_t key = episode_key(json_get_number(world, "world"), episode - 1);
            uint32_t place = (uint32_t)(waiting.items.size / sizeof(cJSON *));
            buf_put(&waiting.items, &world, sizeof(cJSON *));
            waiting.items.failed |= !table_put(&waiting.places, key, place);
        }
    }
    bool ok = buf_check(&waiting.items, error);
    if (ok && waiting.items.size) {
        uint64_t limit = EPISODES_SEARCHED * (uint64_t)cJSON_GetArraySize(worlds);
        http_run_path(http, run, "/episodes?order=newest");
        ok = http_each(http, "episodes", limit, replace_if_waiting, &waiting, error);
    }
    buf_free(&waiting.items);
    table_free(&waiting.places);
    return ok;
}

cJSON *worlds_fetch(struct http *http, const cJSON *run, bool all, struct error *error) {
    const char *id = json_get_string(run, "id");
    cJSON *worlds = NULL;
    if (all || json_get_number(run, "worlds") <= MAX_WORLDS_FETCHED) {
        http_run_path(http, id, "/worlds");
        worlds = http_get_list(http, "worlds", HTTP_NO_LIMIT, error);
    } else {
        worlds = fetch_worst(http, id, error);
    }
    /* A daemon without groups counts a waiting world as UNKNOWN, and the rows must agree. */
    if (worlds && json_get(run, "group") && !replace_waiting(http, id, worlds, error)) {
        cJSON_Delete(worlds);
        return NULL;
    }
    return worlds;
}
