#include "health/flag.h"

#include "base/json.h"

#define X(name, ...) #name,
const char *const flag_names[] = {FLAG_TABLE(X)};
#undef X

#define X(name, number, status, lasts, reportable, ...) [number] = {__VA_ARGS__},
const struct flag_info flag_info[] = {FLAG_TABLE(X)};
#undef X

#define X(name, ...) ROW_##name,
enum {
    FLAG_TABLE(X)
};
#undef X
#define X(name, number, ...) _Static_assert(ROW_##name == (number), #name " needs the next number");
FLAG_TABLE(X)
#undef X
_Static_assert(FLAG_COUNT <= FLAG_CAPACITY, "a set of flags is a uint32_t");
_Static_assert(!(FLAGS_INVALID & FLAGS_FOR_ONE_CHECK), "an INVALID flag lasts until the reset");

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
    if (flags & FLAGS_INVALID) {
        return STATUS_INVALID;
    }
    return flags ? STATUS_DEGRADED : STATUS_OK;
}

int flags_sort_by_name(uint32_t flags, enum flag out[FLAG_COUNT]) {
    int count = 0;
    for (uint32_t left = flags & FLAGS_ALL; left; left &= left - 1) {
        enum flag flag = flags_lowest(left);
        int at = count++;
        for (; at > 0 && strcmp(flag_names[flag], flag_names[out[at - 1]]) < 0; at--) {
            out[at] = out[at - 1];
        }
        out[at] = flag;
    }
    return count;
}

void flags_put_json(struct buf *out, const char *key, uint32_t flags) {
    enum flag sorted[FLAG_COUNT];
    int count = flags_sort_by_name(flags, sorted);
    json_begin_array(out, key);
    for (int i = 0; i < count; i++) {
        json_put_string(out, NULL, flag_names[sorted[i]]);
    }
    json_end_array(out);
}

bool flag_refuse_report(const char *given, struct error *error) {
    struct buf text = {0};
    for (uint32_t left = FLAGS_REPORTABLE; left; left &= left - 1) {
        if (text.size) {
            buf_puts(&text, left & (left - 1) ? ", " : " or ");
        }
        buf_puts(&text, flag_names[flags_lowest(left)]);
    }
    if (given) {
        buf_printf(&text, ", not \"%.100s\"", given);
    }
    error_set(error, ERROR_BAD_FIELD, "flag must be %s", buf_text(&text));
    buf_free(&text);
    return false;
}
