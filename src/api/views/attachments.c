/* An episode's attachments: their list in an incident, with links, and the one that a link names.
 */
#include "api/views/views.h"

#include <inttypes.h>

const char *const attachment_state_names[] = {[ATTACHMENT_STORED] = "stored",
                                              [ATTACHMENT_OVER_QUOTA] = "over_quota",
                                              [ATTACHMENT_INCOMPLETE] = "incomplete"};

static void put_url_encoded(struct buf *out, const char *text) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-._~";
    for (; *text; text++) {
        if (strchr(plain, *text)) {
            buf_put(out, text, 1);
        } else {
            buf_printf(out, "%%%02X", (uint8_t)*text);
        }
    }
}

struct listing {
    struct view *view;
    uint64_t episode;
};

static void put_attachment(void *context, const struct attachment_row *attachment) {
    const struct listing *list = context;
    struct buf *out = list->view->out;
    struct buf url = {0};
    buf_printf(&url, "/v1/runs/%s/worlds/%" PRId64 "/attachment?episode=%" PRIu64 "&name=",
               list->view->run.id, list->view->query->world, list->episode);
    put_url_encoded(&url, attachment->name);
    json_begin_object(out, NULL);
    json_put_string(out, "name", attachment->name);
    json_put_number(out, "size_bytes", (double)attachment->size);
    json_put_string(out, "state", attachment_state_names[attachment->state]);
    json_put_string(out, "url", attachment->state == ATTACHMENT_STORED ? buf_text(&url) : NULL);
    json_end_object(out);
    out->failed |= url.failed;
    buf_free(&url);
}

void put_attachments(struct view *view, uint64_t episode) {
    json_begin_array(view->out, "attachments");
    view->ops->attachments(view->snapshot, &view->run, view->query->world, (int64_t)episode,
                           &(struct listing){view, episode}, put_attachment);
    json_end_array(view->out);
}

struct search {
    const char *name;
    struct attachment_row found; /* its name is NULL until then */
};

static void keep_if_named(void *context, const struct attachment_row *attachment) {
    struct search *search = context;
    if (strcmp(attachment->name, search->name) == 0) {
        search->found = *attachment;
        search->found.name = search->name;
    }
}

bool attachment_find(struct store *store, const struct query *query, struct attachment_row *out,
                     struct error *error) {
    struct view view;
    struct search search = {.name = query->name};
    view_begin(&view, store, READER_FOR_HTTP, query, NULL);
    if (view_find_run(&view)) {
        view.ops->attachments(view.snapshot, &view.run, query->world, query->episode, &search,
                              keep_if_named);
    }
    *out = search.found;
    if (!out->name) {
        view_fail(&view, ERROR_NOT_FOUND,
                  "episode %" PRId64 " of world %" PRId64 " of run \"%s\" has no attachment \"%s\"",
                  query->episode, query->world, view.run.id, query->name);
    } else if (out->state != ATTACHMENT_STORED) {
        view_fail(&view, ERROR_NOT_FOUND, "the attachment \"%s\" is not stored: %s", query->name,
                  attachment_state_names[out->state]);
    }
    return view_end(&view, error);
}
