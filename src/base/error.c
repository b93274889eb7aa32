#include "base/error.h"

#include "base/text.h"

#include <assert.h>
#include <stdio.h>

#define CODE_ROW(constant, ...) [ERROR_##constant] = {__VA_ARGS__},

static const struct {
    const char *name;
    unsigned http_status;
    bool retryable;
} codes[ERROR_CODE_COUNT] = {[ERROR_NONE] = {.name = ""}, ERROR_CODES(CODE_ROW)};

/* Truncation, or a "%.64s", can cut a character in two. */
static void mend_utf8(char *message) {
    size_t size = strlen(message);
    for (size_t at = text_valid_prefix(message, size); at < size;
         at += text_valid_prefix(message + at, size - at)) {
        message[at] = '?';
    }
}

bool error_set(struct error *error, enum error_code code, const char *format, ...) {
    /* An argument may be the old message. */
    char message[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    mend_utf8(message);
    error->code = code;
    memcpy(error->message, message, strlen(message) + 1);
    return false;
}

bool error_context(struct error *error, const char *format, ...) {
    char context[sizeof error->message / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    return error_set(error, error->code, "%s: %s", context, error->message);
}

bool error_no_memory(struct error *error) {
    return error_set(error, ERROR_NO_MEMORY, "out of memory");
}

const char *error_code_name(enum error_code code) {
    assert(code < ERROR_CODE_COUNT);
    return codes[code].name;
}

unsigned error_code_http_status(enum error_code code) {
    assert(code != ERROR_NONE && code < ERROR_CODE_COUNT);
    return codes[code].http_status;
}

bool error_code_is_retryable(enum error_code code) {
    assert(code < ERROR_CODE_COUNT);
    return codes[code].retryable;
}

enum error_code error_code_named(const char *name) {
    for (enum error_code code = 0; code < ERROR_CODE_COUNT; code++) {
        if (strcmp(codes[code].name, name) == 0) {
            return code;
        }
    }
    return ERROR_NONE;
}
