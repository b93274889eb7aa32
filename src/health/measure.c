#include "health/measure.h"

#define X(name, ...) {__VA_ARGS__},
const struct measure_info measure_info[] = {MEASURE_TABLE(X)};
#undef X

_Static_assert(MEASURE_COUNT <= 32, "a set of measures is a uint32_t");

const char *const unit_names[UNIT_COUNT] = {"m", "rad", "m/s", "steps", "ratio"};

bool measure_parse(const char *name, enum measure *out, struct error *error) {
    for (*out = 0; *out < MEASURE_COUNT; ++*out) {
        if (strcmp(measure_info[*out].name, name) == 0) {
            return true;
        }
    }
    struct buf names = {0};
    for (int i = 0; i < MEASURE_COUNT; i++) {
        buf_printf(&names, "%s%s", i ? ", " : "", measure_info[i].name);
    }
    error_set(error, ERROR_BAD_FIELD, "unknown measure \"%.100s\"; the measures are %s", name,
              buf_text(&names));
    buf_free(&names);
    return false;
}

bool measure_owns_hold_key(enum measure measure) {
    const char *key = measure_info[measure].hold_key;
    for (enum measure earlier = 0; key && earlier < measure; earlier++) {
        const char *other = measure_info[earlier].hold_key;
        if (other && strcmp(other, key) == 0) {
            return false;
        }
    }
    return key != NULL;
}
