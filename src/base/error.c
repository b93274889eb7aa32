#include "base/error.h"

#include "base/text.h"

#include <stdio.h>

/* Truncation, or a "%.64s", can cut a character in two. */
static void mend_utf8(char *message) {
    size_t size = strlen(message);
    for (size_t at = text_valid_prefix(message, size); at < size;
         at += text_valid_prefix(message + at, size - at)) {
        message[at] = '?';
    }
}

bool error_set(struct error *error, const char *code, const char *format, ...) {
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
    return error_set(error, "no_memory", "out of memory");
}

bool error_is(const struct error *error, const char *code) {
    return error->code && strcmp(error->code, code) == 0;
}
