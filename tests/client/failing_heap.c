#include "client/failing_heap.h"

#include <cJSON.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_long countdown;

static bool is_due(void) {
    return atomic_fetch_sub(&countdown, 1) == 1;
}

#define WRAP(type, name, parameters, arguments)                                                    \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters {                                                                \
        return is_due() ? NULL : __real_##name arguments;                                          \
    }

WRAP(void *, malloc, (size_t size), (size))
WRAP(void *, calloc, (size_t count, size_t size), (count, size))
WRAP(void *, realloc, (void *old, size_t size), (old, size))
WRAP(char *, strdup, (const char *text), (text))
WRAP(char *, strndup, (const char *text, size_t size), (text, size))

void heap_fail_at(long nth) {
    cJSON_InitHooks(&(cJSON_Hooks){__wrap_malloc, free});
    countdown = nth;
}

bool heap_has_failed(void) {
    return countdown <= 0;
}
