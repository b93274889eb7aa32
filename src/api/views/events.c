/* The event log, as pages and as server-sent events. */
#include "api/views/views.h"

#include <assert.h>
#include <inttypes.h>

/* The most that the daemon holds in memory for a slow reader of the stream. */
#define EVENTS_AT_A_TIME 256

static const char *const type_names[EVENT_TYPE_COUNT] = {
    "run_opened",  "run_disconnected", "run_closed",  "flag",
    "run_deleted", "run_pinned",       "run_unpinned"};

/* Leaves the object open. */
static void begin_event(struct buf *out, const struct event_row *event) {
    assert(event->type < EVENT_TYPE_COUNT);
    json_begin_object(out, NULL);
    json_put_integer(out, "id", event->id);
    put_time(out, "at", event->at_us);
    json_put_string(out, "run", event->run);
    json_put_string(out, "type", type_names[event->type]);
    if (event->by) {
        json_put_string(out, "by", event->by);
    }
    if (event->note) {
        json_put_string(out, "note", event->note);
    }
    if (event->type == EVENT_FLAG) {
        json_put_integer(out, "world", event->world);
        json_put_integer(out, "episode", event->episode);
        json_put_string(out, "flag", event->flag < FLAG_COUNT ? flag_names[event->flag] : NULL);
        json_put_number(out, "t_s", event->t_s);
    }
}

static int64_t wanted_run_key(struct view *view) {
    if (view->query->run && view_find_run(view)) {
        return view->run.key;
    }
    return STORE_ANY;
}

/* After a backup is restored, a cursor may lie beyond the present, and would hide what comes next.
 */
static int64_t at_most_present(struct view *view, int64_t cursor) {
    return smaller(cursor, view->ops->last_event(view->snapshot));
}

static void put_event_row(void *context, const struct event_row *event) {
    struct view *view = context;
    begin_event(view->out, event);
    view_end_row(view);
}

void view_events(struct view *view) {
    if (!view->page.newest_first) {
        view->page.cursor = at_most_present(view, view->page.cursor);
    }
    json_begin_array(view->out, "events");
    view->ops->events(view->snapshot, wanted_run_key(view), &view->page, put_event_row);
    /* The log never ends, so there is always a cursor to ask with later. */
    view->page.more = true;
    view_end_page(view);
    if (view->query->run) {
        put_sample(view, false);
    }
}

bool follower_start(struct follower *follower, struct store *store, const struct query *query,
                    struct error *error) {
    struct view view;
    view_begin(&view, store, READER_FOR_HTTP, query, NULL);
    follower->run_key = wanted_run_key(&view);
    follower->last_id =
        at_most_present(&view, query->cursor == STORE_ANY ? INT64_MAX : query->cursor);
    return view_end(&view, error);
}

static void put_sent_event(void *out, const struct event_row *event) {
    buf_printf(out, "id: %" PRId64 "\ndata: ", event->id);
    begin_event(out, event);
    buf_puts(out, "}\n\n");
}

bool follower_put_events(struct follower *follower, struct store *store, struct buf *out,
                         struct error *error) {
    struct view view;
    struct scan scan = {.cursor = follower->last_id, .rows_left = EVENTS_AT_A_TIME, .context = out};
    view_begin(&view, store, READER_FOR_HTTP, &query_defaults, out);
    view.ops->events(view.snapshot, follower->run_key, &scan, put_sent_event);
    assert(scan.cursor >= follower->last_id);
    follower->last_id = scan.cursor;
    return view_end(&view, error);
}
