#include "cli/net/endpoint.h"

#include "base/address.h"
#include "base/file.h"

#include <ctype.h>
#include <stdlib.h>

/* Far more than a token, so that naming a large file by mistake is refused quickly. */
#define MAX_TOKEN_FILE_BYTES 65536
#define SPACE " \t\r\n"

const struct option endpoint_options[] = {
    {"server", OPTION_TEXT, "HOST:PORT",
     .help = "the daemon's ingest address, instead of SIMHEALTH_SERVER"},
    {"url", OPTION_TEXT, "URL", .help = "its HTTP address, instead of SIMHEALTH_URL"},
    {"token-file", OPTION_PATH, "FILE",
     .help = "a file that holds a token, instead of SIMHEALTH_TOKEN"},
    {0},
};

static const char *first_of(const char *option, const char *variable, const char *fallback) {
    const char *inherited = getenv(variable);
    if (option) {
        return option;
    }
    return inherited && *inherited ? inherited : fallback;
}

/* No message quotes the text, which is a secret. */
static bool set_token(struct endpoint *endpoint, const char *text, const char *source,
                      struct error *error) {
    text += strspn(text, SPACE);
    size_t length = strcspn(text, SPACE);
    if (text[length + strspn(text + length, SPACE)]) {
        return error_set(error, ERROR_BAD_TOKEN, "%s must hold one token and nothing else", source);
    }
    if (length > ENDPOINT_MAX_TOKEN_BYTES) {
        return error_set(error, ERROR_BAD_TOKEN, "%s holds a token longer than %d bytes", source,
                         ENDPOINT_MAX_TOKEN_BYTES);
    }
    for (size_t i = 0; i < length; i++) {
        if (iscntrl((unsigned char)text[i])) {
            return error_set(error, ERROR_BAD_TOKEN, "%s holds a control character", source);
        }
    }
    memcpy(endpoint->token, text, length);
    return true;
}

static bool read_token(struct endpoint *endpoint, const char *path, struct error *error) {
    struct buf text = {0};
    bool ok = file_read_text(path, MAX_TOKEN_FILE_BYTES, &text, error);
    if (ok) {
        ok = set_token(endpoint, buf_text(&text), path, error);
    }
    buf_free(&text);
    if (ok && !endpoint->token[0]) {
        return error_set(error, ERROR_BAD_TOKEN, "%s holds no token", path);
    }
    return ok;
}

bool endpoint_from_args(struct endpoint *endpoint, const struct args *args, struct error *error) {
    *endpoint = (struct endpoint){
        .server = first_of(args_text(args, "server"), "SIMHEALTH_SERVER", ADDRESS_DEFAULT_INGEST),
        .url = first_of(args_text(args, "url"), "SIMHEALTH_URL", "http://" ADDRESS_DEFAULT_HTTP),
    };
    if (args_has(args, "token-file")) {
        return read_token(endpoint, args_text(args, "token-file"), error);
    }
    return set_token(endpoint, first_of(NULL, "SIMHEALTH_TOKEN", ""), "SIMHEALTH_TOKEN", error);
}
