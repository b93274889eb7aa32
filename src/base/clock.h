/* Wall and monotonic time. Neither ever enters a verdict. Any thread may call these. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Room for what clock_format writes. */
#define CLOCK_TEXT_SIZE 32

#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* Microseconds since 1970, UTC. */
int64_t clock_wall_us(void);
/* For intervals: it never goes back, and its zero means nothing. */
int64_t clock_monotonic_ns(void);
/* The CPU time that the calling thread has used. */
int64_t clock_thread_cpu_ns(void);
/* RFC 3339 in UTC, with microseconds. Returns `text`. */
const char *clock_format(int64_t wall_us, char text[CLOCK_TEXT_SIZE]);
/* RFC 3339 with any offset, or a bare date as its midnight in UTC. False for anything else. */
bool clock_parse(const char *text, int64_t *wall_us);
