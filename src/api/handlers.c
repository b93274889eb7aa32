/* What each route does. */
#include "api/server.h"

#include <stdlib.h>
#include <unistd.h>

#define DOWNLOAD_BLOCK_BYTES (64U << 10)

static bool put_health(struct store *store, struct buf *out, struct error *error) {
    struct store_activity activity = store_activity(store);
    if (activity.failing) {
        return error_set(error, ERROR_STORE_FAILING, "commits are failing: %s",
                         activity.failure.message);
    }
    json_put_string(out, "status", "ok");
    json_put_string(out, "version", SIMHEALTH_VERSION);
    return true;
}

static bool put_members(struct store *store, const struct request *request, struct buf *out,
                        struct error *error) {
    switch (request->route->action) {
    case ACTION_HEALTH:
        return put_health(store, out, error);
    case ACTION_DELETE:
        return store_delete_run(store, request->query.run, out, error);
    default:
        return store_ask(store, request->route->question, &request->query, out, error);
    }
}

static struct answer handle_json(struct store *store, const struct request *request) {
    struct buf body = {0};
    struct error error;
    json_begin_object(&body, NULL);
    if (!put_members(store, request, &body, &error)) {
        buf_free(&body);
        return answer_error(&error);
    }
    buf_puts(&body, "}\n");
    return answer_text(&body, "application/json");
}

/* Holds one piece at a time, and no reader between pieces. */
struct download {
    struct store *store;
    int64_t content;
    uint64_t piece_offset;
    struct buf piece;
};

static ssize_t read_download(void *context, uint64_t offset, char *out, size_t room) {
    struct download *download = context;
    if (offset - download->piece_offset >= download->piece.size) {
        struct error error;
        buf_clear(&download->piece);
        download->piece_offset = offset;
        if (!store_read_content(download->store, download->content, offset, &download->piece,
                                &error)) {
            return MHD_CONTENT_READER_END_WITH_ERROR;
        }
    }
    size_t at = offset - download->piece_offset;
    size_t size = download->piece.size - at < room ? download->piece.size - at : room;
    memcpy(out, download->piece.data + at, size);
    return (ssize_t)size;
}

static void free_download(void *download) {
    buf_free(&((struct download *)download)->piece);
    free(download);
}

static struct answer handle_attachment(struct store *store, const struct query *query) {
    struct store_content content;
    struct error error;
    if (!store_find_attachment(store, query, &content, &error)) {
        return answer_error(&error);
    }
    struct download *download = malloc(sizeof *download);
    if (!download) {
        return (struct answer){0};
    }
    *download = (struct download){.store = store, .content = content.id};
    struct MHD_Response *response = MHD_create_response_from_callback(
        content.size, DOWNLOAD_BLOCK_BYTES, read_download, download, free_download);
    if (!response) {
        free(download);
    }
    struct answer answer = answer_with(response, "application/octet-stream");
    answer_add_header(answer, "Content-Disposition", "attachment");
    return answer;
}

static struct answer handle_backup(struct store *store) {
    uint64_t size;
    struct error error;
    int fd = store_backup(store, &size, &error);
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

struct answer handle_request(struct api *api, const struct request *request) {
    switch (request->route->action) {
    case ACTION_ATTACHMENT:
        return handle_attachment(api->options.store, &request->query);
    case ACTION_BACKUP:
        return handle_backup(api->options.store);
    case ACTION_METRICS:
        return handle_metrics(api);
    case ACTION_STREAM:
        return handle_stream(api, &request->query);
    default:
        return handle_json(api->options.store, request);
    }
}
