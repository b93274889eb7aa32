/* A fleet's hosts: their list, and those of some runs. */
#include "api/views/views.h"

#include <inttypes.h>
#include <stdlib.h>

const char *const host_state_names[2] = {"shipping", "silent"};

static void put_host_row(void *context, const struct host_row *host) {
    struct view *view = context;
    struct buf *out = view->out;
    json_begin_object(out, NULL);
    json_put_string(out, "name", host->name);
    json_put_string(out, "version", host->version);
    json_put_string(out, "state", host_state_names[host->is_silent]);
    put_time(out, "heard_at", host->heard_us);
    json_put_number(out, "lag_s", (double)host->lag_us / 1e6);
    /* It is measured over the network, so finer than a tenth of a second it means nothing. */
    int64_t tenths = host->clock_ahead_us / 100000;
    json_put_number(out, "clock_ahead_s", (double)tenths / 10);
    json_begin_object(out, "lost");
    json_put_integer(out, "runs", (int64_t)host->lost_runs);
    json_put_integer(out, "episodes", (int64_t)host->lost_episodes);
    json_put_integer(out, "events", (int64_t)host->lost_events);
    json_end_object(out);
    if (host->conflict) {
        json_begin_object(out, "conflict");
        put_time(out, "at", host->conflict_us);
        json_put_string(out, "message", host->conflict);
        json_end_object(out);
    } else {
        json_put_null(out, "conflict");
    }
    view_end_row(view);
}

void view_hosts(struct view *view) {
    json_begin_array(view->out, "hosts");
    view->ops->hosts(view->snapshot, &view->page, put_host_row);
    view_end_page(view);
}

void put_full_id(struct buf *out, const struct run_row *run) {
    if (!*run->host) {
        json_put_string(out, "full_id", run->id);
        return;
    }
    struct buf id = {0};
    buf_printf(&id, "%.*s@%s~%" PRId64, (int)strcspn(run->id, "@"), run->id, run->host, run->key);
    json_put_string(out, "full_id", buf_text(&id));
    out->failed |= id.failed;
    buf_free(&id);
}

void put_host(struct buf *out, const struct run_row *run) {
    json_put_string(out, "host", *run->host ? run->host : NULL);
}

static int name_order(const void *left, const void *right) {
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

void put_hosts(struct buf *out, struct run_list runs) {
    const char **names = malloc(runs.count * sizeof *names);
    if (!names) {
        out->failed = true;
        return;
    }
    for (size_t i = 0; i < runs.count; i++) {
        names[i] = runs.rows[i].host;
    }
    qsort(names, runs.count, sizeof *names, name_order);
    json_begin_array(out, "hosts");
    const char *before = "";
    for (size_t i = 0; i < runs.count; before = names[i++]) {
        if (strcmp(names[i], before) != 0) {
            json_put_string(out, NULL, names[i]);
        }
    }
    json_end_array(out);
    free(names);
}
