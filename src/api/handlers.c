/* What each route does. */
#include "api/server.h"
#include "api/views/views.h"
#include "base/clock.h"

#include <assert.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* What libmicrohttpd asks for at a time. */
#define DOWNLOAD_BLOCK_BYTES (64U << 10)

/* A query that takes more CPU time than this is refused. */
#define QUERY_CPU_S 10
/* Until then a peer may shut down its side of the connection, as `nc` does, and still be answered.
 */
#define HANG_UP_GRACE_NS (100 * NS_PER_MS)

struct query_watch {
    int socket;
    int64_t asked_ns;
    int64_t cpu_before_ns;
};

static void watch_query(void *context, struct error *error) {
    const struct query_watch *watch = context;
    if (clock_monotonic_ns() - watch->asked_ns < HANG_UP_GRACE_NS) {
        return;
    }
    struct pollfd peer = {.fd = watch->socket, .events = POLLRDHUP};
    if (poll(&peer, 1, 0) > 0) {
        error_set(error, ERROR_BUSY, "the query was stopped, since its connection was shut down");
    } else if (clock_thread_cpu_ns() - watch->cpu_before_ns > QUERY_CPU_S * NS_PER_S) {
        error_set(error, ERROR_BAD_PARAMETER,
                  "the query was stopped after %d s of work; narrow it with a filter or a limit",
                  QUERY_CPU_S);
    }
}

struct answer handle_view(struct api *api, const struct request *request) {
    assert(request->route->view);
    struct buf body = {0};
    struct view view;
    struct error error;
    json_begin_object(&body, NULL);
    struct query_watch watch = {request->socket, clock_monotonic_ns(), clock_thread_cpu_ns()};
    view_begin(&view, api->options.store, READER_FOR_HTTP, &request->query, &body);
    view.snapshot->watch = watch_query;
    view.snapshot->watch_context = &watch;
    request->route->view(&view);
    if (!view_end(&view, &error)) {
        buf_free(&body);
        return answer_error(&error);
    }
    struct answer answer = answer_object(&body);
    if (view.ops->activity(api->options.store).failing) {
        answer_add_header(answer, "Simhealth-Store", "failing");
    }
    return answer;
}

struct answer handle_daemon(struct api *api, const struct request *request) {
    (void)request;
    struct buf body = {0};
    json_begin_object(&body, NULL);
    json_put_string(&body, "version", SIMHEALTH_VERSION);
    json_put_string(&body, "ingest", api->options.ingest);
    json_put_bool(&body, "fleet", api_serves_fleet(&api->options));
    json_put_bool(&body, "needs_token", api->options.tokens != NULL);
    return answer_object(&body);
}

bool api_put_world(struct store *store, const char *run, uint32_t world, struct buf *out,
                   struct error *error) {
    struct query query = query_defaults;
    query.run = run;
    query.world = world;
    struct view view;
    view_begin(&view, store, READER_FOR_INGEST, &query, out);
    view_world(&view);
    return view_end(&view, error);
}

/* An attachment on its way out. It holds one piece at a time, and no snapshot between pieces. */
struct download {
    struct store *store;
    int64_t content;
    uint64_t piece_offset;
    struct buf piece;
};

/* False if it cannot be read, or the attachment has been deleted meanwhile. */
static bool load_piece(struct download *download, uint64_t offset) {
    const struct store_ops *ops = download->store->ops;
    struct snapshot *snapshot = ops->begin(download->store, READER_FOR_HTTP);
    struct cursor bytes = ops->content(snapshot, download->content, offset);
    buf_clear(&download->piece);
    buf_put(&download->piece, bytes.at, bytes.left);
    download->piece_offset = offset;
    struct error error;
    bool ok = ops->end(snapshot, &error);
    return ok && download->piece.size > 0;
}

static ssize_t read_download(void *context, uint64_t offset, char *out, size_t room) {
    struct download *download = context;
    if (offset - download->piece_offset >= download->piece.size) {
        if (!load_piece(download, offset)) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size_t at = offset - download->piece_offset;
    size_t size = smaller(download->piece.size - at, room);
    memcpy(out, download->piece.data + at, size);
    return (ssize_t)size;
}

static void free_download(void *download) {
    buf_free(&((struct download *)download)->piece);
    free(download);
}

struct answer handle_attachment(struct api *api, const struct request *request) {
    struct store *store = api->options.store;
    struct attachment_row attachment;
    struct error error;
    if (!attachment_find(store, &request->query, &attachment, &error)) {
        return answer_error(&error);
    }
    struct download *download = malloc(sizeof *download);
    if (!download) {
        return (struct answer){0};
    }
    *download = (struct download){.store = store, .content = attachment.content};
    struct MHD_Response *response = MHD_create_response_from_callback(
        attachment.size, DOWNLOAD_BLOCK_BYTES, read_download, download, free_download);
    if (!response) {
        free(download);
    }
    struct answer answer = answer_with(response, "application/octet-stream");
    answer_add_header(answer, "Content-Disposition", "attachment");
    return answer;
}

struct answer handle_clip(struct api *api, const struct request *request) {
    struct buf glb = {0};
    struct error error;
    if (!clip_find_glb(api->options.store, &request->query, &glb, &error)) {
        buf_free(&glb);
        return answer_error(&error);
    }
    struct answer answer = answer_text(&glb, "model/gltf-binary");
    answer_add_header(answer, "Content-Disposition", "attachment; filename=\"incident.glb\"");
    return answer;
}

struct answer handle_backup(struct api *api, const struct request *request) {
    (void)request;
    struct store *store = api->options.store;
    uint64_t size;
    struct error error;
    int fd = store->ops->backup(store, &size, &error);
    if (fd < 0) {
        return answer_error(&error);
    }
    struct MHD_Response *response = MHD_create_response_from_fd64(size, fd);
    if (!response) {
        close(fd);
    }
    struct answer answer = answer_with(response, "application/vnd.sqlite3");
    answer_add_header(answer, "Content-Disposition", "attachment; filename=\"simhealth.db\"");
    return answer;
}
