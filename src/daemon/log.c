#include "daemon/log.h"

#include "base/clock.h"
#include "base/minmax.h"
#include "base/text.h"

#include <inttypes.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

/* For each log_limit. */
#define LINES_PER_SECOND 50
/* Even if all of it is escaped, a line is short enough for one atomic write to a pipe. */
#define MESSAGE_BYTES 960

static _Atomic uint64_t skipped_lines;

/* A log that nobody reads must not stop the daemon. */
static bool has_room(void) {
    struct pollfd log = {.fd = STDERR_FILENO, .events = POLLOUT};
    return poll(&log, 1, 0) != 0;
}

/* Replaces the word at `from` with at most three stars. Returns where they end. */
static char *hide(char *from) {
    size_t size = strcspn(from, "\" ");
    size_t stars = smaller(size, sizeof "***" - 1);
    memset(from, '*', stars);
    memmove(from + stars, from + size, strlen(from + size) + 1);
    return from + stars;
}

/* A fleet's URI that is given to the wrong flag would be quoted in that flag's error. */
static void hide_passwords(char *message) {
    static const char *const before_secrets[] = {"postgresql://", "postgres://", "password="};
    for (size_t i = 0; i < COUNT_OF(before_secrets); i++) {
        for (char *at = message; (at = strstr(at, before_secrets[i]));) {
            at = hide(at + strlen(before_secrets[i]));
        }
    }
}

void log_line(enum log_level level, const char *format, ...) {
    static const char *const level_names[] = {"info", "warning", "error"};
    if (!has_room()) {
        skipped_lines++;
        return;
    }
    char message[MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    hide_passwords(message);

    /* With room for the worst case it never grows, so a lack of memory can be logged too. */
    uint8_t room[4 * MESSAGE_BYTES + 64];
    struct buf printable = {.data = room, .capacity = sizeof room};
    text_put_printable(&printable, message);
    uint64_t skipped = atomic_exchange(&skipped_lines, 0);
    if (skipped) {
        buf_printf(&printable, " (after %" PRIu64 " skipped lines)", skipped);
    }
    char now[CLOCK_TEXT_SIZE];
    fprintf(stderr, "%s %s %s\n", clock_format(clock_wall_us(), now), level_names[level],
            buf_text(&printable));
}

bool log_allowed(struct log_limit *limit) {
    int64_t second = clock_monotonic_ns() / NS_PER_S;
    if (second != limit->second) {
        *limit = (struct log_limit){.second = second};
    }
    if (limit->lines == LINES_PER_SECOND) {
        skipped_lines++;
        return false;
    }
    limit->lines++;
    return true;
}
