/*
 * Access tokens, for both ports. Any thread may call these. No function here ever puts a token in a
 * message.
 */
#pragma once

#include "store/reader.h"

#include <sys/socket.h>

/* Each includes those before it. */
enum role {
    ROLE_NONE,
    ROLE_READ,
    ROLE_WRITE,
};

/* Whoever gave a token. As {0} it is nobody. */
struct caller {
    enum role role;
    uint64_t serial;       /* the token's, which it keeps for as long as each reload lists it */
    char name[ACTOR_SIZE]; /* or "" */
};

struct tokens;

/*
 * Lines of `read TOKEN` or `write TOKEN`, each with `name=NAME` or without; blank lines; and #
 * comments. ERROR_BAD_TOKENS gives the line. `path` must outlive the result.
 */
struct tokens *tokens_load(const char *path, struct error *error);
/* Reads the file again, and changes nothing if that fails. Only one thread may call it. */
bool tokens_reload(struct tokens *tokens, struct error *error);
/* NULL is allowed. */
void tokens_free(struct tokens *tokens);
/* In constant time. `token` may be NULL. With NULL `tokens`, anyone may write. */
struct caller tokens_identify(struct tokens *tokens, const char *token);
/* What the same token is now: nobody, if a reload has dropped it. */
struct caller tokens_recheck(struct tokens *tokens, const struct caller *caller);

/* Refuses (ERROR_FORBIDDEN) a named caller any run but its own. `owner` may be NULL or "". */
bool caller_check_owner(const struct caller *caller, const char *run, const char *owner,
                        struct error *error);
/* For events and the log: its name, or else the address that it came from. Returns `out`. */
const char *caller_label(const struct caller *caller, const struct sockaddr *peer,
                         char out[ACTOR_SIZE]);
