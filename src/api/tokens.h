/*
 * Access tokens, for both ports. Once loaded they never change, so any thread may check one. No
 * function here ever puts a token in a message.
 */
#pragma once

#include "base/error.h"

/* Each includes those before it. */
enum role {
    ROLE_NONE,
    ROLE_READ,
    ROLE_WRITE,
};

struct tokens;

/* Lines of `read TOKEN` or `write TOKEN`, blank lines and # comments. ERROR_BAD_TOKENS gives the
 * line. */
struct tokens *tokens_load(const char *path, struct error *error);
/* NULL is allowed. */
void tokens_free(struct tokens *tokens);
/* In constant time. `token` may be NULL. With NULL `tokens`, anyone may write. */
enum role tokens_role(const struct tokens *tokens, const char *token);
