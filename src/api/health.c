/*
 * /healthz. It fails only while nothing can be stored, or a fleet cannot be read. Damage that the
 * daemon works around, and trouble with shipping, are in the body of a 200: a probe that restarted
 * the daemon, or sent its senders away, would mend nothing and harm the sound runs.
 */
#include "api/server.h"
#include "api/views/view.h"

/* The metrics count them all. */
#define MAX_NOTES 100

static void put_damage(struct buf *out, const struct buf *list) {
    const struct damage_row *notes = (const struct damage_row *)list->data;
    json_begin_array(out, "damage");
    for (size_t i = 0; i < smaller(list->size / sizeof *notes, MAX_NOTES); i++) {
        json_begin_object(out, NULL);
        json_put_string(out, "run", *notes[i].run ? notes[i].run : NULL);
        json_put_bool(out, "set_aside", notes[i].is_set_aside);
        json_put_string(out, "cause", notes[i].cause);
        put_time(out, "found_at", notes[i].found_us);
        json_end_object(out);
    }
    json_end_array(out);
}

static void put_shipping(struct buf *out, struct shipping_status status) {
    const char *state = status.failure.code ? "failing" : "ok";
    json_begin_object(out, "shipping");
    json_put_string(out, "state", status.failure.code == ERROR_IN_USE ? "refused" : state);
    json_put_string(out, "cause", status.failure.code ? status.failure.message : NULL);
    json_put_number(out, "lag_s", (double)status.lag_ns / 1e9);
    json_begin_object(out, "lost");
    json_put_integer(out, "runs", status.lost.runs);
    json_put_integer(out, "episodes", status.lost.episodes);
    json_put_integer(out, "events", status.lost.events);
    json_end_object(out);
    json_end_object(out);
}

struct answer handle_health(struct api *api, const struct request *request) {
    (void)request;
    struct store *store = api->options.store;
    struct store_activity activity = store->ops->activity(store);
    if (activity.failing) {
        struct error error;
        const char *what = api_serves_fleet(&api->options) ? "reads" : "commits";
        error_set(&error, ERROR_STORE_FAILING, "%s are failing: %s", what,
                  activity.failure.message);
        return answer_error(&error);
    }
    struct buf damage = store->ops->damage(store);
    struct buf body = {.failed = damage.failed};
    json_begin_object(&body, NULL);
    json_put_string(&body, "status", damage.size ? "damaged" : "ok");
    json_put_string(&body, "version", SIMHEALTH_VERSION);
    if (damage.size) {
        put_damage(&body, &damage);
    }
    buf_free(&damage);
    if (api->options.read_shipping) {
        put_shipping(&body, api->options.read_shipping(api->options.context));
    }
    buf_puts(&body, "}\n");
    return answer_text(&body, "application/json");
}
