/* Fails one allocation of the project's code or of cJSON's, on a countdown. */
#pragma once

#include <stdbool.h>

/* The `nth` from now, counted from 1; 0 for none. */
void heap_fail_at(long nth);
/* Whether that allocation has been reached. */
bool heap_has_failed(void);
