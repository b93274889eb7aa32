#include "daemon/quantity.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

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

static const struct {
    const struct unit *units;
    const char *expected;
    const char *base_unit;
} quantities[] = {
    [QUANTITY_COUNT] = {count_units, "a whole number", ""},
    [QUANTITY_BYTES] = {byte_units, "a size with its unit, such as 512MiB or 10GiB", " bytes"},
    [QUANTITY_SECONDS] = {second_units, "whole seconds as a time such as 30s, 5min, 12h or 90d",
                          " s"},
};

static double parse(const char *text, enum quantity quantity) {
    char *end = NULL;
    double number = strtod(text, &end);
    if (end == text || end != text + strspn(text, "0123456789.")) {
        return NAN;
    }
    end += strspn(end, " ");
    for (const struct unit *unit = quantities[quantity].units; unit->name; unit++) {
        if (strcasecmp(end, unit->name) == 0) {
            return quantity == QUANTITY_BYTES ? ceil(number * unit->scale) : number * unit->scale;
        }
    }
    return number == 0 && !*end ? 0 : NAN;
}

bool quantity_parse(const char *text, enum quantity quantity, struct quantity_range range,
                    uint64_t *out, struct error *error) {
    double value = parse(text, quantity);
    if (!(fabs(value - round(value)) < 1e-6)) {
        return error_set(error, ERROR_BAD_CONFIG, "\"%.100s\" is not %s", text,
                         quantities[quantity].expected);
    }
    bool low = value < (double)range.min;
    if (low || value > (double)range.max) {
        return error_set(error, ERROR_BAD_CONFIG, "must be at %s %" PRIu64 "%s",
                         low ? "least" : "most", low ? range.min : range.max,
                         quantities[quantity].base_unit);
    }
    *out = (uint64_t)round(value);
    return true;
}
