#include "health/flag.h"

#include "base/json.h"

const char *const flag_names[FLAG_COUNT] = {
    "PEN_WARN", "PEN_FAIL", "START_PEN", "FAST_CONTACT", "TUNNEL",
    "DIVERGED", "OVERFLOW", "DATA_GAP",  "FIT_WARN",     "FIT_FAIL",
};

const enum flag flags_by_name[FLAG_COUNT] = {
    FLAG_DATA_GAP, FLAG_DIVERGED, FLAG_FAST_CONTACT, FLAG_FIT_FAIL,  FLAG_FIT_WARN,
    FLAG_OVERFLOW, FLAG_PEN_FAIL, FLAG_PEN_WARN,     FLAG_START_PEN, FLAG_TUNNEL,
};

const char *const status_names[STATUS_COUNT] = {"UNKNOWN", "OK", "DEGRADED", "INVALID"};

static int find_name(const char *const *names, int count, const char *name) {
    int index = 0;
    while (index < count && strcmp(names[index], name) != 0) {
        index++;
    }
    return index;
}

bool flag_parse(const char *name, enum flag *out) {
    *out = (enum flag)find_name(flag_names, FLAG_COUNT, name);
    return *out < FLAG_COUNT;
}

bool status_parse(const char *name, enum status *out) {
    *out = (enum status)find_name(status_names, STATUS_COUNT, name);
    return *out < STATUS_COUNT;
}

enum status flags_status(uint32_t flags) {
    return flags & FLAGS_INVALID ? STATUS_INVALID : flags ? STATUS_DEGRADED : STATUS_OK;
}

void flags_put_json(struct buf *out, const char *key, uint32_t flags) {
    json_begin_array(out, key);
    for (int i = 0; i < FLAG_COUNT; i++) {
        if (flags & FLAG_BIT(flags_by_name[i])) {
            json_put_string(out, NULL, flag_names[flags_by_name[i]]);
        }
    }
    json_end_array(out);
}
