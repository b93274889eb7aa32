/* The routes that change a run. Whether the caller may is decided here, for all of them. */
#include "api/server.h"

#include "base/clock.h"

/* Every row of a list carries its note. */
#define NOTE_MAX_BYTES 1000

/* The store checks the state again, since it may change meanwhile. A dry run has only this. */
static bool check_allowed(struct view *view, const struct caller *caller, enum run_action action,
                          bool is_failing, struct error *error) {
    const struct run_row *run = &view->run;
    struct opening_row opening;
    if (*caller->name && view->ops->opening(view->snapshot, run, &opening) &&
        !caller_check_owner(caller, run->id, opening.owner, error)) {
        return false;
    }
    view->ops->check_change(view->snapshot, run, view->query->run, action);
    const char *note;
    if (action == ACTION_DELETE && view->ops->pin(view->snapshot, run, &note)) {
        return run_refuse_pinned(run->id, error);
    }
    /*
     * While commits fail, a run cannot be recorded as ended, and deleting it may be the way out.
     * Nor will a host that has gone for good ever end its runs.
     */
    if (action == ACTION_DELETE && run->state == RUN_LIVE && !is_failing && !run->is_host_silent) {
        return run_refuse_connected(run->id, error);
    }
    if (action == ACTION_CLOSE && run_state_now(run, clock_wall_us()) == RUN_LIVE) {
        return run_refuse_live(run->id, error);
    }
    return true;
}

/* The query's run, if the caller may do that to it. */
static bool find_run(struct api *api, const struct request *request, enum run_action action,
                     struct run_row *out, struct error *error) {
    struct view view;
    bool is_failing = api->options.store->ops->activity(api->options.store).failing;
    view_begin(&view, api->options.store, READER_FOR_HTTP, &request->query, NULL);
    bool allowed =
        view_find_run(&view) && check_allowed(&view, &request->caller, action, is_failing, error);
    *out = view.run;
    return view_end(&view, error) && allowed;
}

static bool apply(struct api *api, const struct request *request, const struct run_row *run,
                  enum run_action action, const char *done, struct error *error) {
    struct store *store = api->options.store;
    char by[ACTOR_SIZE];
    struct run_change change = {action, caller_label(&request->caller, request->peer, by),
                                request->query.note};
    if (action == ACTION_CLOSE && run->state == RUN_CLOSED) {
        return true;
    }
    if (action == ACTION_CLOSE) {
        api->options.release_run(api->options.context, run);
    }
    if (!store->ops->change_run(store, run, &change, error)) {
        return false;
    }
    struct buf line = {0};
    buf_printf(&line, "%s run=%s by=%s", done, run->id, by);
    api->options.log(api->options.context, buf_text(&line));
    buf_free(&line);
    api_notify(api);
    return true;
}

/* `done` is the word for it in the answer and in the log. */
static struct answer handle(struct api *api, const struct request *request, enum run_action action,
                            const char *done) {
    struct run_row run;
    struct error error;
    if (!find_run(api, request, action, &run, &error)) {
        return answer_error(&error);
    }
    if (!request->query.dry_run && !apply(api, request, &run, action, done, &error)) {
        return answer_error(&error);
    }
    struct buf body = {0};
    json_begin_object(&body, NULL);
    json_put_string(&body, done, run.id);
    if (request->query.dry_run) {
        json_put_bool(&body, "dry_run", true);
    }
    return answer_object(&body);
}

struct answer handle_close(struct api *api, const struct request *request) {
    return handle(api, request, ACTION_CLOSE, "closed");
}

struct answer handle_delete(struct api *api, const struct request *request) {
    return handle(api, request, ACTION_DELETE, "deleted");
}

struct answer handle_pin(struct api *api, const struct request *request) {
    const char *note = request->query.note;
    if (note && strlen(note) > NOTE_MAX_BYTES) {
        struct error error;
        error_set(&error, ERROR_BAD_PARAMETER, "note must be at most %d bytes, not %zu",
                  NOTE_MAX_BYTES, strlen(note));
        return answer_error(&error);
    }
    return handle(api, request, ACTION_PIN, "pinned");
}

struct answer handle_unpin(struct api *api, const struct request *request) {
    return handle(api, request, ACTION_UNPIN, "unpinned");
}
