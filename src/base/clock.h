/* Wall and monotonic time. Neither ever enters a verdict. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define CLOCK_TEXT_SIZE 32
#define NS_PER_MS INT64_C(1000000)
#define NS_PER_S INT64_C(1000000000)

/* Microseconds since 1970, UTC. */
int64_t clock_wall_us(void);
int64_t clock_monotonic_ns(void);
/* RFC 3339 in UTC, with microseconds. Returns `text`. */
const char *clock_format(int64_t wall_us, char text[CLOCK_TEXT_SIZE]);
/* RFC 3339 with any offset, or a bare date as its midnight in UTC. */
bool clock_parse(const char *text, int64_t *wall_us);
