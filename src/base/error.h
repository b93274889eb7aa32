/* An error that names its cause. Functions that can fail return false or NULL and fill one in. */
#pragma once

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))

struct error {
    const char *code; /* a string literal in snake_case, which peers may match on */
    char message[512];
};

/* Each returns false, so that a caller can `return error_set(...)`. Messages stay valid UTF-8. */
bool error_set(struct error *error, const char *code, const char *format, ...) PRINTF_LIKE(3);
/* Puts "CONTEXT: " before the message. */
bool error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* The code "no_memory". */
bool error_no_memory(struct error *error);
bool error_is(const struct error *error, const char *code);
