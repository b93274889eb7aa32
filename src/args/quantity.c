#include "args/quantity.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* A value this near to a whole number is one: 0.1h is 360 s, however the product rounds. */
#define WHOLE_TOLERANCE 1e-6

struct unit {
    const char *name;
    double scale;
};

static const struct unit count_units[] = {{"", 1}, {0}};
static const struct unit byte_units[] = {
    {"B", 1},        {"KiB", 0x1p10},
    {"MiB", 0x1p20}, {"GiB", 0x1p30},
    {"TiB", 0x1p40}, {"K", 0x1p10},
    {"M", 0x1p20},   {"G", 0x1p30},
    {"T", 0x1p40},   {"kB", 1e3},
    {"MB", 1e6},     {"GB", 1e9},
    {"TB", 1e12},    {0},
};
/* No bare "m", which could be minutes or months. */
static const struct unit second_units[] = {
    {"s", 1}, {"min", 60}, {"h", 3600}, {"d", 86400}, {"days", 86400}, {0},
};

static const struct quantity {
    const struct unit *units;
    const char *expected;
    const char *base_unit;
} quantities[] = {
    [OPTION_COUNT] = {count_units, "a whole number", ""},
    [OPTION_BYTES] = {byte_units, "a size with its unit, such as 512MiB or 10GiB", " bytes"},
    [OPTION_SECONDS] = {second_units, "whole seconds as a time such as 30s, 5min, 12h or 90d",
                        " s"},
};

/* NaN unless the text is a plain decimal and one of `units`. */
static double in_base_units(const char *text, const struct unit *units) {
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.")) {
        return NAN;
    }
    end += strspn(end, " ");
    for (const struct unit *unit = units; unit->name; unit++) {
        if (strcasecmp(end, unit->name) == 0) {
            return number * unit->scale;
        }
    }
    return number == 0 && !*end ? 0 : NAN;
}

bool quantity_parse(const struct option *option, const char *text, uint64_t *out,
                    struct error *error) {
    const struct quantity *quantity = &quantities[option->kind];
    assert(quantity->units);
    double value = in_base_units(text, quantity->units);
    if (option->kind == OPTION_BYTES) {
        value = ceil(value);
    }
    if (!isfinite(value) || fabs(value - round(value)) >= WHOLE_TOLERANCE) {
        return error_set(error, ERROR_BAD_USAGE, "\"%.100s\" is not %s", text, quantity->expected);
    }
    if (value < (double)option->min) {
        return error_set(error, ERROR_BAD_USAGE, "must be at least %d%s", option->min,
                         quantity->base_unit);
    }
    if (value > (double)option->max) {
        return error_set(error, ERROR_BAD_USAGE, "must be at most %" PRId64 "%s", option->max,
                         quantity->base_unit);
    }
    *out = (uint64_t)round(value);
    return true;
}
