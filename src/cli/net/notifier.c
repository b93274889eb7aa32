#include "cli/net/notifier.h"

#include "base/clock.h"
#include "base/table.h"
#include "base/text.h"
#include "cli/net/post_state.h"
#include "cli/net/webhook.h"
#include "cli/output/print.h"
#include "cli/output/view.h"
#include "health/flag.h"

#include <math.h>
#include <stdlib.h>

/* A restart reads at most this much of the log again, and posts none of it twice. */
#define SAVE_INTERVAL_NS (5 * NS_PER_S)
/* Past this many, what is known of runs is forgotten and asked for again. */
#define MOST_RUNS 1024

struct notifier {
    struct http *http;
    struct webhook *webhook;
    struct post_state state;
    int64_t next_save_ns;
    cJSON *runs; /* an object of Runs by their ids, with null for one that is gone */
};

struct notifier *notifier_open(struct http *http, const struct args *args, struct error *error) {
    struct notifier *notifier = calloc(1, sizeof *notifier);
    if (!notifier) {
        error_no_memory(error);
        return NULL;
    }
    const char *url = args_text(args, "post");
    const char *run = args_text(args, "run");
    struct buf purpose = {0};
    buf_printf(&purpose, "%s %s %s", http_url(http), url, run ? run : "");
    notifier->http = http;
    notifier->webhook = webhook_open(url, error);
    if (!notifier->webhook || !post_state_load(&notifier->state, args_text(args, "cursor-file"),
                                               buf_text(&purpose), error)) {
        notifier_close(notifier);
        notifier = NULL;
    }
    buf_free(&purpose);
    return notifier;
}

void notifier_close(struct notifier *notifier) {
    if (notifier) {
        webhook_close(notifier->webhook);
        post_state_free(&notifier->state);
        cJSON_Delete(notifier->runs);
        free(notifier);
    }
}

double notifier_cursor(const struct notifier *notifier) {
    return notifier->state.cursor;
}

static bool save(struct notifier *notifier, double cursor, struct error *error) {
    notifier->state.cursor = cursor;
    notifier->next_save_ns = clock_monotonic_ns() + SAVE_INTERVAL_NS;
    return post_state_save(&notifier->state, error);
}

bool notifier_move_cursor(struct notifier *notifier, double id, struct error *error) {
    double saved = notifier->state.cursor;
    if (id == saved || (id > saved && clock_monotonic_ns() < notifier->next_save_ns)) {
        return true;
    }
    return save(notifier, id, error);
}

/* Gives null, and no error, for what has been deleted, was not kept or is damaged. */
static cJSON *get_if_there(struct http *http, const char *run, struct error *error) {
    cJSON *answer = http_get(http, error);
    if (!answer && http_met_damage(http)) {
        print_note("run %s may have a failure that is not posted: %s", run, error->message);
        return cJSON_CreateNull();
    }
    if (!answer && http_was_not_found(http)) {
        return cJSON_CreateNull();
    }
    return answer;
}

static const cJSON *find_run(struct notifier *notifier, const char *id, struct error *error) {
    cJSON *run = cJSON_GetObjectItemCaseSensitive(notifier->runs, id);
    if (run) {
        return run;
    }
    if (!notifier->runs || cJSON_GetArraySize(notifier->runs) >= MOST_RUNS) {
        cJSON_Delete(notifier->runs);
        notifier->runs = cJSON_CreateObject();
    }
    http_run_path(notifier->http, id, "%s", "");
    run = get_if_there(notifier->http, id, error);
    if (run && !cJSON_AddItemToObject(notifier->runs, id, run)) {
        cJSON_Delete(run);
        error_no_memory(error);
        return NULL;
    }
    return run;
}

/* This only saves asking about every warning. The episode says whether it failed. */
static bool may_fail(const cJSON *run, const char *name) {
    enum flag flag;
    if (!flag_parse(name, &flag) || flags_status(FLAG_BIT(flag)) == STATUS_INVALID) {
        return true;
    }
    const cJSON *escalated = NULL;
    cJSON_ArrayForEach(escalated, json_get(json_get(run, "policy"), "escalate")) {
        if (cJSON_IsString(escalated) && strcmp(escalated->valuestring, name) == 0) {
            return true;
        }
    }
    return false;
}

static uint64_t hash_member(const cJSON *object, const char *key) {
    const char *text = view_text(object, key);
    return hash_bytes(text, strlen(text));
}

/* A deleted run's id may be used again, so the time of its opening counts too. */
static uint64_t kind_of(const cJSON *run, const cJSON *failure) {
    uint64_t parts[] = {hash_member(run, "id"), hash_member(run, "opened_at"),
                        hash_member(failure, "flag"),
                        hash_member(failure, "a") + hash_member(failure, "b")};
    return hash_bytes(parts, sizeof parts);
}

static void put_message(struct buf *out, const struct notifier *notifier, const cJSON *run,
                        const cJSON *world) {
    const char *id = view_text(run, "id");
    const char *name = json_get_string(run, "name");
    double index = json_get_number(world, "world");
    double episode = json_get_number(world, "episode");
    const char *flag = view_text(json_get(world, "failure"), "flag");
    buf_printf(out, "%s in ", flag);
    if (name) {
        text_put_printable(out, name);
        buf_puts(out, ", ");
    }
    buf_printf(out, "run %s, world %.0f, episode %.0f\n", id, index, episode);
    text_put_printable(out, view_text(world, "problem"));
    buf_puts(out, "\n");
    http_put_public_url(out, notifier->http);
    buf_printf(out, "/#/runs/%s/worlds/%.0f/episodes/%.0f", id, index, episode);
    buf_puts(out, "\nRead more: ");
    http_put_public_url(out, notifier->http);
    buf_printf(out, "/#/help/%s", flag);
}

static bool post_if_new(struct notifier *notifier, const cJSON *event, const cJSON *run,
                        const cJSON *world, struct error *error) {
    const cJSON *failure = json_get(world, "failure");
    if (strcmp(view_text(failure, "flag"), view_text(event, "flag")) != 0 ||
        post_state_has(&notifier->state, kind_of(run, failure))) {
        return true;
    }
    struct buf message = {0};
    put_message(&message, notifier, run, world);
    const char *text = buf_text(&message);
    bool posted = buf_check(&message, error) && webhook_post(notifier->webhook, text, error);
    buf_free(&message);
    if (!posted) {
        return false;
    }
    post_state_add(&notifier->state, kind_of(run, failure));
    return save(notifier, json_get_number(event, "id"), error);
}

bool notifier_take(struct notifier *notifier, const cJSON *event, struct error *error) {
    const char *id = view_text(event, "run");
    const char *flag = json_get_string(event, "flag");
    if (!flag) {
        cJSON_DeleteItemFromObjectCaseSensitive(notifier->runs, id);
        return true;
    }
    const cJSON *run = find_run(notifier, id, error);
    if (!run) {
        return false;
    }
    /* Without a run of that id, the daemon gives the newest of that name. */
    if (strcmp(view_text(run, "id"), id) != 0 || !may_fail(run, flag)) {
        return true;
    }
    http_run_path(notifier->http, id, "/worlds/%.0f?episode=%.0f", json_get_number(event, "world"),
                  json_get_number(event, "episode"));
    cJSON *world = get_if_there(notifier->http, id, error);
    bool ok = world && post_if_new(notifier, event, run, world, error);
    cJSON_Delete(world);
    return ok;
}
