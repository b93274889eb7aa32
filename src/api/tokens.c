#include "api/tokens.h"

#include "base/file.h"

#include <stdlib.h>

/* Far more than any real token or file of them needs. */
#define TOKEN_MAX_BYTES 512
#define TOKEN_FILE_MAX_BYTES (1U << 20)
#define BLANKS " \t\r"

/* Padded with zeros, so that comparing takes the same time whatever its length. */
struct token {
    char text[TOKEN_MAX_BYTES + 1];
    enum role role;
};

struct tokens {
    struct buf items;
};

static bool is_visible_ascii(const char *text) {
    while (*text > ' ' && *text <= '~') {
        text++;
    }
    return *text == '\0';
}

static bool add_line(struct tokens *tokens, char *line, struct error *error) {
    char *rest;
    const char *role = strtok_r(line, BLANKS, &rest);
    if (!role || role[0] == '#') {
        return true;
    }
    const char *text = strtok_r(NULL, BLANKS, &rest);
    const char *extra = strtok_r(NULL, BLANKS, &rest);
    bool writes = strcmp(role, "write") == 0;
    if ((!writes && strcmp(role, "read") != 0) || !text || (extra && extra[0] != '#')) {
        return error_set(error, ERROR_BAD_TOKENS, "expected `read TOKEN` or `write TOKEN`");
    }
    if (strlen(text) > TOKEN_MAX_BYTES || !is_visible_ascii(text)) {
        return error_set(error, ERROR_BAD_TOKENS, "a token is at most %d visible ASCII characters",
                         TOKEN_MAX_BYTES);
    }
    struct token token = {.role = writes ? ROLE_WRITE : ROLE_READ};
    memcpy(token.text, text, strlen(text) + 1);
    buf_put(&tokens->items, &token, sizeof token);
    if (tokens->items.failed) {
        return error_no_memory(error);
    }
    return true;
}

static bool add_lines(struct tokens *tokens, char *text, struct error *error) {
    for (int number = 1; text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = NULL;
        if (*end) {
            next = end + 1 + (end[0] == '\r' && end[1] == '\n');
        }
        *end = '\0';
        if (!add_line(tokens, text, error)) {
            return error_context(error, "line %d", number);
        }
        text = next;
    }
    if (tokens->items.size == 0) {
        return error_set(error, ERROR_BAD_TOKENS, "it holds no token");
    }
    return true;
}

struct tokens *tokens_load(const char *path, struct error *error) {
    struct buf file = {0};
    if (!file_read_text(path, TOKEN_FILE_MAX_BYTES, &file, error)) {
        buf_free(&file);
        return NULL;
    }
    char *text = buf_take_text(&file);
    struct tokens *tokens = calloc(1, sizeof *tokens);
    bool ok = false;
    if (text && tokens) {
        ok = add_lines(tokens, text, error);
    } else {
        error_no_memory(error);
    }
    free(text);
    if (!ok) {
        error_context(error, "%s", path);
        tokens_free(tokens);
        return NULL;
    }
    return tokens;
}

void tokens_free(struct tokens *tokens) {
    if (tokens) {
        buf_free(&tokens->items);
        free(tokens);
    }
}

enum role tokens_role(const struct tokens *tokens, const char *token) {
    if (!tokens) {
        return ROLE_WRITE;
    }
    struct token given = {0};
    if (!token || strlen(token) > TOKEN_MAX_BYTES) {
        return ROLE_NONE;
    }
    memcpy(given.text, token, strlen(token) + 1);
    const struct token *items = (const struct token *)tokens->items.data;
    unsigned matched = 0; /* a bit for each role */
    for (size_t i = 0; i < tokens->items.size / sizeof *items; i++) {
        volatile unsigned difference = 0;
        for (size_t at = 0; at < TOKEN_MAX_BYTES; at++) {
            difference |= (unsigned char)(items[i].text[at] ^ given.text[at]);
        }
        matched |= (unsigned)(difference == 0) << items[i].role;
    }
    if (matched >> ROLE_WRITE) {
        return ROLE_WRITE;
    }
    return matched ? ROLE_READ : ROLE_NONE;
}
