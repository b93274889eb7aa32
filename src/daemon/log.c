#include "daemon/log.h"

#include "base/clock.h"
#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

#define LINES_PER_SECOND 50

void log_line(enum log_level level, const char *format, ...) {
    static const char *const level_names[] = {"info", "warning", "error"};
    char message[2048];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    char now[CLOCK_TEXT_SIZE];
    struct buf printable = {0};
    text_put_printable(&printable, message);
    const char *text = buf_text(&printable);
    fprintf(stderr, "%s %s %s\n", clock_format(clock_wall_us(), now), level_names[level],
            printable.failed ? "no memory to log a line" : text);
    buf_free(&printable);
}

bool log_allowed(struct log_limit *limit) {
    int64_t second = clock_monotonic_ns() / 1000000000;
    if (second != limit->second) {
        limit->second = second;
        limit->lines = 0;
    }
    if (limit->lines == LINES_PER_SECOND) {
        limit->skipped++;
        return false;
    }
    limit->lines++;
    if (limit->skipped) {
        log_line(LOG_WARNING, "skipped %" PRIu64 " lines about connections", limit->skipped);
        limit->skipped = 0;
    }
    return true;
}
