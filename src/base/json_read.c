#include "base/json.h"

#include <inttypes.h>
#include <math.h>

const cJSON *json_get(const cJSON *object, const char *key) {
    if (!cJSON_IsObject(object)) {
        return NULL;
    }
    const cJSON *item = cJSON_GetObjectItemCaseSensitive(object, key);
    return cJSON_IsNull(item) ? NULL : item;
}

const char *json_get_string(const cJSON *object, const char *key) {
    return cJSON_GetStringValue(json_get(object, key));
}

double json_get_number(const cJSON *object, const char *key) {
    const cJSON *item = json_get(object, key);
    return cJSON_IsNumber(item) ? item->valuedouble : NAN;
}

bool json_was_nan(const cJSON *item) {
    return cJSON_IsNull(item) && isnan(item->valuedouble);
}

static bool is_absent(const cJSON *item) {
    return !item || item->type == cJSON_NULL;
}

static const char *key_of(const cJSON *item) {
    return item->string ? item->string : "each entry";
}

static bool refuse(const cJSON *item, const char *expected, struct error *error) {
    return error_set(error, ERROR_BAD_FIELD, "%.100s must be %s", key_of(item), expected);
}

bool json_read_bool(const cJSON *item, bool *out, struct error *error) {
    if (is_absent(item)) {
        return true;
    }
    *out = cJSON_IsTrue(item);
    if (!cJSON_IsBool(item)) {
        return refuse(item, "true or false", error);
    }
    return true;
}

bool json_read_number(const cJSON *item, double *out, struct error *error) {
    if (is_absent(item)) {
        return true;
    }
    *out = item->valuedouble;
    if (item->type != cJSON_Number) {
        return refuse(item, "a number", error);
    }
    return true;
}

bool json_read_integer(const cJSON *item, uint64_t max, uint64_t *out, struct error *error) {
    if (is_absent(item)) {
        return true;
    }
    double value = item->valuedouble;
    if (item->type != cJSON_Number || value < 0 || value >= 0x1p63 ||
        (double)(int64_t)value != value || (uint64_t)value > max) {
        return error_set(error, ERROR_BAD_FIELD, "%.100s must be a whole number from 0 to %" PRIu64,
                         key_of(item), max);
    }
    *out = (uint64_t)value;
    return true;
}

bool json_read_string(const cJSON *item, size_t max_bytes, const char **out, struct error *error) {
    if (is_absent(item)) {
        return true;
    }
    if (item->type != cJSON_String) {
        return refuse(item, "a string", error);
    }
    if (strlen(item->valuestring) > max_bytes) {
        return error_set(error, ERROR_BAD_FIELD, "%.100s is longer than %zu bytes", key_of(item),
                         max_bytes);
    }
    *out = item->valuestring;
    return true;
}

bool json_read_vector(const cJSON *item, double out[3], struct error *error) {
    if (is_absent(item)) {
        return true;
    }
    const cJSON *entry = item->type == cJSON_Array ? item->child : NULL;
    int count = 0;
    /* A simulator that has blown up writes NaN here too, and that reads as null. */
    for (; entry && count < 3 && (entry->type & (cJSON_Number | cJSON_NULL)); entry = entry->next) {
        out[count++] = entry->type == cJSON_NULL ? NAN : entry->valuedouble;
    }
    if (count != 3 || entry) {
        return refuse(item, "an array of three numbers", error);
    }
    return true;
}

bool json_read_choice(const cJSON *item, const char *const *names, size_t count, int *out,
                      struct error *error) {
    if (is_absent(item)) {
        return true;
    }
    const char *given = cJSON_GetStringValue(item);
    for (size_t i = 0; given && i < count; i++) {
        if (strcmp(given, names[i]) == 0) {
            *out = (int)i;
            return true;
        }
    }
    struct buf expected = {0};
    for (size_t i = 0; i < count; i++) {
        if (i > 0) {
            buf_puts(&expected, i + 1 < count ? ", " : " or ");
        }
        buf_puts(&expected, names[i]);
    }
    if (given) {
        buf_printf(&expected, ", not \"%.100s\"", given);
    }
    refuse(item, buf_text(&expected), error);
    buf_free(&expected);
    return false;
}
