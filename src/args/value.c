/* What each kind of option accepts as its value. */
#include "args/option.h"

#include "args/quantity.h"
#include "base/address.h"
#include "base/buf.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <strings.h>

static bool read_switch(const char *text, uint64_t *number, struct error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(text, words[i]) == 0) {
            *number = i % 2;
            return true;
        }
    }
    return error_set(error, ERROR_BAD_USAGE, "\"%.100s\" is neither true nor false", text);
}

static bool check_choice(const char *choices, const char *text, struct error *error) {
    for (const char *at = choices; *at; at += strspn(at, "|")) {
        size_t length = strcspn(at, "|");
        if (length == strlen(text) && strncmp(at, text, length) == 0) {
            return true;
        }
        at += length;
    }
    return error_set(error, ERROR_BAD_USAGE, "takes one of %s, not '%s'", choices, text);
}

static bool check_number(const char *text, struct error *error) {
    char *end = NULL;
    double number = strtod(text, &end);
    if (!*text || *end || !isfinite(number) || number < 0) {
        return error_set(error, ERROR_BAD_USAGE, "takes a number, 0 or more, not '%s'", text);
    }
    return true;
}

static bool read_integer(const struct option *option, const char *text, uint64_t *number,
                         struct error *error) {
    char *end = NULL;
    errno = 0;
    int64_t value = strtoll(text, &end, 10);
    if (!*text || *end || errno || value < option->min || value > option->max) {
        return error_set(error, ERROR_BAD_USAGE,
                         "takes a whole number from %d to %" PRId64 ", not '%s'", option->min,
                         option->max, text);
    }
    *number = (uint64_t)value;
    return true;
}

bool option_read_value(const struct option *option, const char *text, uint64_t *number,
                       struct error *error) {
    assert(0 <= option->min && option->min <= option->max);
    struct address address;
    switch (option->kind) {
    case OPTION_FLAG:
        return error_set(error, ERROR_BAD_USAGE, "takes no value");
    case OPTION_SWITCH:
        return read_switch(text, number, error);
    case OPTION_TEXT:
    case OPTION_PATH:
        if (!*text) {
            return error_set(error, ERROR_BAD_USAGE, "is empty");
        }
        break;
    case OPTION_ADDRESS:
        return address_parse(text, &address, error);
    case OPTION_PAIR:
        if (*text == '=' || !strchr(text, '=')) {
            return error_set(error, ERROR_BAD_USAGE, "takes %s, not '%s'", option->value, text);
        }
        break;
    case OPTION_CHOICE:
        return check_choice(option->value, text, error);
    case OPTION_NUMBER:
        return check_number(text, error);
    case OPTION_INTEGER:
        return read_integer(option, text, number, error);
    case OPTION_COUNT:
    case OPTION_BYTES:
    case OPTION_SECONDS:
        return quantity_parse(option, text, number, error);
    }
    return true;
}
