/*
 * An error that names its cause. Functions that can fail return false or NULL and fill in the
 * caller's. Nothing here allocates or keeps state, so any thread may call it, even without memory.
 */
#pragma once

#include "base/error_codes.h"

#include <stdbool.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
/* The compiler moves the code that leads to such a function out of the way of the rest. */
#define RARELY_CALLED __attribute__((cold))

/* A plain value that owns nothing. {0} is no error. */
struct error {
    enum error_code code;
    char message[512];
};

/* Each returns false, so that a caller can `return error_set(...)`. Messages stay valid UTF-8. */
RARELY_CALLED bool error_set(struct error *error, enum error_code code, const char *format, ...)
    PRINTF_LIKE(3);
/* Puts "CONTEXT: " before the message. */
RARELY_CALLED bool error_context(struct error *error, const char *format, ...) PRINTF_LIKE(2);
/* Sets ERROR_NO_MEMORY. */
RARELY_CALLED bool error_no_memory(struct error *error);

/* The columns of the table of codes. The name is static, and "" for ERROR_NONE. */
const char *error_code_name(enum error_code code);
unsigned error_code_http_status(enum error_code code);
bool error_code_is_retryable(enum error_code code);
/* ERROR_NONE if no code has that name. */
enum error_code error_code_named(const char *name);
