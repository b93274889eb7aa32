/*
 * One line for each event, on stderr, from any thread. Control characters are escaped, and a
 * PostgreSQL URI or password is hidden.
 */
#pragma once

#include "base/error.h"

#include <stdint.h>

enum log_level {
    LOG_INFO,
    LOG_WARNING,
    LOG_ERROR,
};

/* Never waits: if stderr is full the line is skipped, and the next one says how many were. */
void log_line(enum log_level level, const char *format, ...) PRINTF_LIKE(2);

/* Keeps a peer from flooding the log. Starts as {0}, and belongs to one thread. */
struct log_limit {
    int64_t second;
    uint32_t lines;
};

/* Whether there is room for another line this second. If not, it counts as skipped. */
bool log_allowed(struct log_limit *limit);
