/* Writing the stream to a file instead of a daemon. */
#include "client/run.h"

#include <assert.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <unistd.h>

/* Messages are buffered until there is this much to write. */
#define FLUSH_BYTES 65536

bool recorder_open(simhealth_run *run, const char *path, struct error *error) {
    run->record_fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);
    if (run->record_fd < 0) {
        return error_set(error, ERROR_BAD_FILE, "cannot write %s: %s", path, strerror(errno));
    }
    run->link = SIMHEALTH_CONNECTED;
    recorder_put(run, &run->sender.greeting);
    return true;
}

/* Returns 0 or an errno. A closed pipe or a file size limit must not kill the simulator. */
static int write_quietly(int fd, const uint8_t *bytes, size_t size) {
    sigset_t quiet;
    sigset_t usual;
    sigemptyset(&quiet);
    sigaddset(&quiet, SIGPIPE);
    sigaddset(&quiet, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &quiet, &usual);
    int cause = 0;
    while (size > 0 && !cause) {
        ssize_t written = write(fd, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno != EINTR) {
            cause = errno;
            /* Discard the signal that the write may have raised, before it is unblocked. */
            sigtimedwait(&quiet, NULL, &(struct timespec){0});
        }
    }
    pthread_sigmask(SIG_SETMASK, &usual, NULL);
    return cause;
}

static void stop_recording(simhealth_run *run, int cause) {
    struct error error;
    error_set(&error, ERROR_BAD_FILE, "the recording is incomplete: %s", strerror(cause));
    stream_give_up(run, &error);
    run->trouble_unlogged = true;
}

void recorder_flush(simhealth_run *run) {
    assert(!run->has_sender && run->record_fd >= 0);
    int cause = ENOMEM;
    if (!run->recording.failed) {
        cause = write_quietly(run->record_fd, run->recording.data, run->recording.size);
    }
    buf_clear(&run->recording);
    if (cause) {
        stop_recording(run, cause);
    } else {
        run->durable_seq = run->seq;
    }
}

void recorder_put(simhealth_run *run, const struct buf *bytes) {
    buf_put(&run->recording, bytes->data, bytes->size);
    run->recording.failed |= bytes->failed;
    if (run->recording.size >= FLUSH_BYTES || run->recording.failed) {
        recorder_flush(run);
    }
}

void recorder_finish(simhealth_run *run) {
    struct buf *out = &run->recording;
    wire_end_json(out, WIRE_BINARY, wire_begin_json(out, WIRE_BINARY, "close"));
    recorder_flush(run);
    /* A pipe or a terminal cannot be synced. */
    if (stream_is_live(run) && fsync(run->record_fd) != 0 && errno != EINVAL && errno != EROFS) {
        stop_recording(run, errno);
    }
    run->closed = stream_is_live(run);
}
