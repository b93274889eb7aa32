/*
 * Server-sent events. A stream pulls from the stored log as fast as its reader takes it, so a slow
 * reader misses nothing and holds only a few events in the daemon.
 */
#include "api/server.h"

#include "api/views/views.h"
#include "base/clock.h"
#include "base/condition.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

/* The other connections stay free for ordinary requests. */
#define MAX_STREAMS (API_MAX_CONNECTIONS / 2)
/* A quiet stream sends a comment this often, since only a write shows that its reader has gone. */
#define HEARTBEAT_NS 5000000000LL
/* What libmicrohttpd asks for at a time. */
#define STREAM_BLOCK_BYTES (32U << 10)

struct stream {
    struct api *api;
    struct caller caller;
    struct follower follower;
    struct buf unsent;
};

/* Waits until the count of commits differs from *commits, and updates that. False on stopping. */
static bool await_commit(struct api *api, uint64_t *commits, int64_t deadline_ns) {
    pthread_mutex_lock(&api->mutex);
    while (!api->stopping && api->commits == *commits) {
        if (!condition_wait_until(&api->committed, &api->mutex, deadline_ns)) {
            break;
        }
    }
    *commits = api->commits;
    bool stopping = api->stopping;
    pthread_mutex_unlock(&api->mutex);
    return !stopping;
}

static bool refill(struct stream *stream) {
    int64_t heartbeat_ns = clock_monotonic_ns() + HEARTBEAT_NS;
    uint64_t commits = UINT64_MAX;
    while (!stream->unsent.size) {
        struct error error;
        if (!await_commit(stream->api, &commits, heartbeat_ns)) {
            return false;
        }
        if (tokens_recheck(stream->api->options.tokens, &stream->caller).role == ROLE_NONE) {
            return false;
        }
        if (!follower_put_events(&stream->follower, stream->api->options.store, &stream->unsent,
                                 &error)) {
            return false;
        }
        if (!stream->unsent.size && clock_monotonic_ns() >= heartbeat_ns) {
            buf_puts(&stream->unsent, ": heartbeat\n\n");
        }
    }
    return true;
}

static ssize_t read_stream(void *context, uint64_t offset, char *out, size_t room) {
    (void)offset;
    struct stream *stream = context;
    if (!refill(stream)) {
        return MHD_CONTENT_READER_END_OF_STREAM;
    }
    size_t size = smaller(stream->unsent.size, room);
    memcpy(out, stream->unsent.data, size);
    buf_drop_front(&stream->unsent, size);
    return (ssize_t)size;
}

static int count_streams(struct api *api, int change) {
    pthread_mutex_lock(&api->mutex);
    api->streams += change;
    int count = api->streams;
    assert(count >= 0);
    pthread_mutex_unlock(&api->mutex);
    return count;
}

static void free_stream(void *context) {
    struct stream *stream = context;
    count_streams(stream->api, -1);
    buf_free(&stream->unsent);
    free(stream);
}

struct answer handle_stream(struct api *api, const struct request *request) {
    struct stream *stream = calloc(1, sizeof *stream);
    if (!stream) {
        return (struct answer){0};
    }
    stream->api = api;
    stream->caller = request->caller;
    struct error error;
    bool ok = false;
    if (count_streams(api, 1) > MAX_STREAMS) {
        error_set(&error, ERROR_BUSY, "%d event streams are open already", MAX_STREAMS);
    } else {
        ok = follower_start(&stream->follower, api->options.store, &request->query, &error);
    }
    if (!ok) {
        free_stream(stream);
        return answer_error(&error);
    }
    /*
     * A reader that loses the stream before its first event resumes from this id. The space after
     * the colon is optional, and left out for simple readers that expect data after each "id: ".
     */
    buf_printf(&stream->unsent, ": connected\nid:%" PRId64 "\n\n", stream->follower.last_id);
    struct MHD_Response *response = MHD_create_response_from_callback(
        MHD_SIZE_UNKNOWN, STREAM_BLOCK_BYTES, read_stream, stream, free_stream);
    if (!response) {
        free_stream(stream);
    }
    struct answer answer = answer_with(response, "text/event-stream");
    /* Asks a proxy in front not to hold events back. */
    answer_add_header(answer, "X-Accel-Buffering", "no");
    return answer;
}
