#include "api/tokens.h"

#include "base/file.h"

#include <netdb.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

/* Far more than any real token or file of them needs. */
#define TOKEN_MAX_BYTES 512
#define TOKEN_FILE_MAX_BYTES (1U << 20)
#define BLANKS " \t\r"
#define SYSTEMD_CREDENTIALS "/run/credentials/"
#define NAME_PREFIX "name="
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"

struct token {
    /* Padded with zeros, so that comparing takes the same time whatever its length. */
    char text[TOKEN_MAX_BYTES + 1];
    struct caller caller;
    int line;
};

/* Sorted by text, with none twice. */
struct token_list {
    struct token *items;
    size_t count;
};

struct tokens {
    const char *path;
    uint64_t last_serial;
    pthread_mutex_t mutex; /* guards `list` against a reload */
    struct token_list list;
};

static bool is_visible_ascii(const char *text) {
    while (*text > ' ' && *text <= '~') {
        text++;
    }
    return *text == '\0';
}

/* No address begins with a letter and lacks a colon, so none can be taken for a name. */
static bool set_name(struct caller *caller, const char *name, struct error *error) {
    size_t size = strspn(name, LETTERS "0123456789._-@");
    if (!strspn(name, LETTERS) || name[size] || size >= sizeof caller->name) {
        return error_set(error, ERROR_BAD_TOKENS,
                         "a name is a letter and then up to %d letters, digits or . _ - @",
                         ACTOR_SIZE - 2);
    }
    if (strcmp(name, ACTOR_DAEMON) == 0) {
        return error_set(error, ERROR_BAD_TOKENS, "the name %s is the daemon's own", name);
    }
    memcpy(caller->name, name, size + 1);
    return true;
}

static bool add_line(struct buf *items, char *line, int number, struct error *error) {
    char *rest;
    const char *role = strtok_r(line, BLANKS, &rest);
    if (!role || role[0] == '#') {
        return true;
    }
    bool writes = strcmp(role, "write") == 0;
    struct token token = {.caller.role = writes ? ROLE_WRITE : ROLE_READ, .line = number};
    const char *text = strtok_r(NULL, BLANKS, &rest);
    const char *extra = strtok_r(NULL, BLANKS, &rest);
    if (extra && strncmp(extra, NAME_PREFIX, strlen(NAME_PREFIX)) == 0) {
        if (!set_name(&token.caller, extra + strlen(NAME_PREFIX), error)) {
            return false;
        }
        extra = strtok_r(NULL, BLANKS, &rest);
    }
    if ((!writes && strcmp(role, "read") != 0) || !text || (extra && extra[0] != '#')) {
        return error_set(error, ERROR_BAD_TOKENS,
                         "expected `read TOKEN` or `write TOKEN`, and then at most `name=NAME`");
    }
    if (strlen(text) > TOKEN_MAX_BYTES || !is_visible_ascii(text)) {
        return error_set(error, ERROR_BAD_TOKENS, "a token is at most %d visible ASCII characters",
                         TOKEN_MAX_BYTES);
    }
    memcpy(token.text, text, strlen(text) + 1);
    buf_put(items, &token, sizeof token);
    return buf_check(items, error);
}

static bool add_lines(struct buf *items, char *text, struct error *error) {
    for (int number = 1; text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = NULL;
        if (*end) {
            next = end + 1 + (end[0] == '\r' && end[1] == '\n');
        }
        *end = '\0';
        if (!add_line(items, text, number, error)) {
            return error_context(error, "line %d", number);
        }
        text = next;
    }
    return true;
}

static int compare_tokens(const void *a, const void *b) {
    return strcmp(((const struct token *)a)->text, ((const struct token *)b)->text);
}

/* A token that is listed twice gets the higher role. */
static bool sort_and_merge(struct token_list *list, struct error *error) {
    if (list->count == 0) {
        return error_set(error, ERROR_BAD_TOKENS, "it holds no token");
    }
    qsort(list->items, list->count, sizeof *list->items, compare_tokens);
    struct token *last = list->items;
    for (const struct token *next = last + 1; next < list->items + list->count; next++) {
        if (compare_tokens(last, next) != 0) {
            *++last = *next;
        } else if (strcmp(last->caller.name, next->caller.name) != 0) {
            return error_set(error, ERROR_BAD_TOKENS, "lines %d and %d name one token differently",
                             last->line, next->line);
        } else if (next->caller.role > last->caller.role) {
            last->caller.role = next->caller.role;
        }
    }
    list->count = (size_t)(last + 1 - list->items);
    return true;
}

/* The caller frees `out->items` either way. */
static bool read_list(const char *path, struct token_list *out, struct error *error) {
    struct buf file = {0};
    if (!file_read_text(path, TOKEN_FILE_MAX_BYTES, &file, error)) {
        buf_free(&file);
        return false;
    }
    char *text = buf_take_text(&file);
    if (!text) {
        return error_no_memory(error);
    }
    struct buf items = {0};
    bool ok = add_lines(&items, text, error);
    free(text);
    *out = (struct token_list){(struct token *)items.data, items.size / sizeof(struct token)};
    if (!ok || !sort_and_merge(out, error)) {
        return error_context(error, "%s", path);
    }
    return true;
}

static bool replace_list(struct tokens *tokens, struct error *error) {
    struct token_list old = tokens->list;
    struct token_list list = {0};
    if (!read_list(tokens->path, &list, error)) {
        free(list.items);
        return false;
    }
    for (struct token *token = list.items; token < list.items + list.count; token++) {
        const struct token *known = NULL;
        if (old.count) {
            known = bsearch(token, old.items, old.count, sizeof *token, compare_tokens);
        }
        token->caller.serial = known ? known->caller.serial : ++tokens->last_serial;
    }
    pthread_mutex_lock(&tokens->mutex);
    tokens->list = list;
    pthread_mutex_unlock(&tokens->mutex);
    free(old.items);
    return true;
}

struct tokens *tokens_load(const char *path, struct error *error) {
    struct tokens *tokens = calloc(1, sizeof *tokens);
    if (!tokens) {
        error_no_memory(error);
        return NULL;
    }
    tokens->path = path;
    pthread_mutex_init(&tokens->mutex, NULL);
    if (!replace_list(tokens, error)) {
        tokens_free(tokens);
        return NULL;
    }
    return tokens;
}

bool tokens_reload(struct tokens *tokens, struct error *error) {
    struct stat file;
    /* Reading it would succeed, and leave a token that the operator has revoked in force. */
    if (strncmp(tokens->path, SYSTEMD_CREDENTIALS, strlen(SYSTEMD_CREDENTIALS)) == 0) {
        return error_set(error, ERROR_BAD_TOKENS,
                         "systemd renews %s only at a restart; name /run/simhealth/tokens instead",
                         tokens->path);
    }
    /* Opening a pipe would wait for a writer that has long gone. */
    if (stat(tokens->path, &file) == 0 && !S_ISREG(file.st_mode)) {
        return error_set(error, ERROR_BAD_TOKENS, "%s is not a regular file", tokens->path);
    }
    return replace_list(tokens, error);
}

void tokens_free(struct tokens *tokens) {
    if (tokens) {
        pthread_mutex_destroy(&tokens->mutex);
        free(tokens->list.items);
        free(tokens);
    }
}

struct caller tokens_identify(struct tokens *tokens, const char *token) {
    if (!tokens) {
        return (struct caller){.role = ROLE_WRITE};
    }
    struct caller found = {0};
    if (!token || strlen(token) > TOKEN_MAX_BYTES) {
        return found;
    }
    char given[TOKEN_MAX_BYTES + 1] = {0};
    memcpy(given, token, strlen(token) + 1);
    pthread_mutex_lock(&tokens->mutex);
    for (size_t i = 0; i < tokens->list.count; i++) {
        volatile unsigned difference = 0;
        for (size_t at = 0; at < TOKEN_MAX_BYTES; at++) {
            difference |= (unsigned char)(tokens->list.items[i].text[at] ^ given[at]);
        }
        if (difference == 0) {
            found = tokens->list.items[i].caller;
        }
    }
    pthread_mutex_unlock(&tokens->mutex);
    return found;
}

struct caller tokens_recheck(struct tokens *tokens, const struct caller *caller) {
    if (!tokens) {
        return *caller;
    }
    struct caller found = {0};
    pthread_mutex_lock(&tokens->mutex);
    for (size_t i = 0; i < tokens->list.count; i++) {
        if (tokens->list.items[i].caller.serial == caller->serial) {
            found = tokens->list.items[i].caller;
        }
    }
    pthread_mutex_unlock(&tokens->mutex);
    return found;
}

bool caller_check_owner(const struct caller *caller, const char *run, const char *owner,
                        struct error *error) {
    if (!owner) {
        owner = "";
    }
    if (!*caller->name || strcmp(caller->name, owner) == 0) {
        return true;
    }
    return error_set(error, ERROR_FORBIDDEN,
                     "run \"%s\" belongs to %s, and the token of %s acts only on its own runs", run,
                     *owner ? owner : "no named token", caller->name);
}

const char *caller_label(const struct caller *caller, const struct sockaddr *peer,
                         char out[ACTOR_SIZE]) {
    if (*caller->name) {
        return memcpy(out, caller->name, ACTOR_SIZE);
    }
    socklen_t size =
        peer->sa_family == AF_INET ? sizeof(struct sockaddr_in) : sizeof(struct sockaddr_in6);
    if (getnameinfo(peer, size, out, ACTOR_SIZE, NULL, 0, NI_NUMERICHOST) != 0) {
        snprintf(out, ACTOR_SIZE, "?");
    }
    return out;
}
