#include "daemon/config.h"

#include "base/address.h"
#include "base/file.h"
#include "daemon/quantity.h"

#include <stdlib.h>
#include <strings.h>

#define MAX_FILE_BYTES (1U << 20)

enum kind {
    KIND_PATH,
    KIND_ADDRESS,
    KIND_LIST,
    KIND_SWITCH,
    KIND_COUNT,
    KIND_SIZE,
    KIND_TIME,
};

struct setting {
    const char *name; /* the flag without its dashes, and the config file's key */
    enum kind kind;
    size_t offset;
    const char *fallback; /* or NULL */
    const char *help;
    uint64_t min;
    uint64_t max; /* 0 if there is none */
};

#define AT(member) offsetof(struct config, member)

static const struct setting settings[] = {
    {"db", KIND_PATH, AT(db), "simhealth.db", .help = "the store, created if missing"},
    {"listen", KIND_ADDRESS, AT(listen), ADDRESS_DEFAULT_INGEST,
     .help = "where simulators connect"},
    {"http", KIND_ADDRESS, AT(http), ADDRESS_DEFAULT_HTTP, .help = "the API and the dashboard"},
    {"tokens", KIND_PATH, AT(tokens), .help = "lines of `read TOKEN` or `write TOKEN`"},
    {"no-auth", KIND_SWITCH, AT(no_auth), .help = "serve beyond loopback without tokens"},
    {"cors-origins", KIND_LIST, AT(cors_origins), .help = "web origins that may call the API"},
    {"host-names", KIND_LIST, AT(host_names), .help = "more Host names for loopback HTTP"},
    {"max-connections", KIND_COUNT, AT(max_connections), "4096", .help = "on the ingest port",
     .min = 1, .max = 1000000},
    {"max-memory", KIND_SIZE, AT(max_memory_bytes), "4GiB", .help = "for connected runs",
     .min = 1U << 20},
    {"max-store", KIND_SIZE, AT(max_store_bytes), "10GiB",
     .help = "then healthy episodes are pruned; 0 is no limit"},
    {"max-attachments", KIND_SIZE, AT(max_attachment_bytes), "256MiB",
     .help = "replay data for each run"},
    {"max-age", KIND_TIME, AT(max_age_s), "0", .help = "then even failures are deleted; 0 is never",
     .max = 36500ULL * 86400},
    {"timeout", KIND_TIME, AT(timeout_s), "60s", .help = "for silent or vanished peers", .min = 1,
     .max = 3600},
};

static const char *const value_names[] = {
    [KIND_PATH] = "FILE", [KIND_ADDRESS] = "HOST:PORT", [KIND_LIST] = "A,B",  [KIND_SWITCH] = "",
    [KIND_COUNT] = "N",   [KIND_SIZE] = "SIZE",         [KIND_TIME] = "TIME",
};

/* People write max_memory as often as max-memory. */
static const struct setting *find_setting(const char *name, size_t size) {
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        const char *known = settings[i].name;
        size_t at = 0;
        while (at < size && known[at] && (name[at] == '_' ? '-' : name[at]) == known[at]) {
            at++;
        }
        if (at == size && !known[at]) {
            return &settings[i];
        }
    }
    return NULL;
}

static bool set_text(char **field, const char *folder, const char *value, struct error *error) {
    struct buf joined = {0};
    buf_puts(&joined, value[0] == '/' ? "" : folder);
    buf_puts(&joined, value);
    free(*field);
    *field = buf_take_text(&joined);
    return *field || error_no_memory(error);
}

static bool set_switch(bool *field, const char *value, struct error *error) {
    static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        if (strcasecmp(value, words[i]) == 0) {
            *field = i % 2;
            return true;
        }
    }
    return error_set(error, ERROR_BAD_CONFIG, "\"%.100s\" is neither true nor false", value);
}

static bool set_quantity(uint64_t *field, const struct setting *setting, const char *value,
                         struct error *error) {
    struct quantity_range range = {setting->min, setting->max ? setting->max : INT64_MAX};
    enum quantity quantity = setting->kind == KIND_SIZE   ? QUANTITY_BYTES
                             : setting->kind == KIND_TIME ? QUANTITY_SECONDS
                                                          : QUANTITY_COUNT;
    return quantity_parse(value, quantity, range, field, error);
}

/* A relative path starts from `folder`, which is empty or ends in a slash. */
static bool set(struct config *config, const struct setting *setting, const char *folder,
                const char *value, struct error *error) {
    void *field = (char *)config + setting->offset;
    struct address address;
    if (!value[0]) {
        return error_set(error, ERROR_BAD_CONFIG, "needs a value");
    }
    switch (setting->kind) {
    case KIND_PATH:
        return set_text(field, folder, value, error);
    case KIND_ADDRESS:
        return address_parse(value, &address, error) && set_text(field, "", value, error);
    case KIND_LIST:
        return set_text(field, "", value, error);
    case KIND_SWITCH:
        return set_switch(field, value, error);
    default:
        return set_quantity(field, setting, value, error);
    }
}

/* Text that was pasted from a web page has no-break spaces. */
static size_t blank_size(const char *text) {
    return strncmp(text, "\xc2\xa0", 2) == 0 ? 2 : *text == ' ' || *text == '\t';
}

static char *skip_blanks(char *text) {
    while (blank_size(text)) {
        text += blank_size(text);
    }
    return text;
}

/* Cuts off blanks at both ends, and a comment. */
static char *trim(char *text) {
    text = skip_blanks(text);
    for (char *at = text;;) {
        char *next = skip_blanks(at);
        if (!*next || (*next == '#' && (next > at || at == text))) {
            *at = '\0';
            return text;
        }
        at = next + 1;
    }
}

static char *unquote(char *value, struct error *error) {
    value = skip_blanks(value);
    if (value[0] != '"' && value[0] != '\'') {
        return trim(value);
    }
    char *end = strchr(value + 1, value[0]);
    if (!end || *trim(end + 1)) {
        error_set(error, ERROR_BAD_CONFIG, "the value must end at a closing quote");
        return NULL;
    }
    *end = '\0';
    return value + 1;
}

/* `seen` has a bit for each setting that an earlier line gave. */
static bool read_line(struct config *config, const char *folder, char *line, uint32_t *seen,
                      struct error *error) {
    line = skip_blanks(line);
    if (!line[0] || line[0] == '#') {
        return true;
    }
    char *equals = strchr(line, '=');
    if (!equals) {
        /* Not quoted, in case this is the tokens file by mistake. */
        return error_set(error, ERROR_BAD_CONFIG, "expected NAME = VALUE");
    }
    *equals = '\0';
    trim(line);
    const struct setting *setting = find_setting(line, strlen(line));
    if (!setting) {
        return error_set(error, ERROR_BAD_CONFIG, "no setting is called \"%.*s\"; see --help",
                         (int)strcspn(line, " \t"), line);
    }
    uint32_t bit = 1U << (setting - settings);
    if (*seen & bit) {
        return error_set(error, ERROR_BAD_CONFIG, "%s is set twice", setting->name);
    }
    *seen |= bit;
    const char *value = unquote(equals + 1, error);
    return (value && set(config, setting, folder, value, error)) ||
           error_context(error, "%s", setting->name);
}

static bool read_lines(struct config *config, const char *path, const char *folder, char *text,
                       struct error *error) {
    uint32_t seen = 0;
    for (size_t number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + (*end != '\0') + (end[0] == '\r' && end[1] == '\n');
        *end = '\0';
        if (!read_line(config, folder, text, &seen, error)) {
            return error_context(error, "%s: line %zu", path, number);
        }
        text = next;
    }
    return true;
}

static bool read_file(struct config *config, const char *path, struct error *error) {
    struct buf contents = {0};
    bool ok = file_read_text(path, MAX_FILE_BYTES, &contents, error);
    char *text = buf_take_text(&contents);
    const char *slash = strrchr(path, '/');
    char *folder = strndup(path, slash ? (size_t)(slash + 1 - path) : 0);
    if (ok) {
        ok =
            text && folder ? read_lines(config, path, folder, text, error) : error_no_memory(error);
    }
    free(folder);
    free(text);
    return ok;
}

/* Reads the flag at argv[*at], with its value. --config only sets *path. */
static bool read_flag(struct config *config, int argc, char *const *argv, int *at,
                      const char **path, struct error *error) {
    const char *flag = argv[(*at)++];
    if (strcmp(flag, "--help") == 0 || strcmp(flag, "-h") == 0 || strcmp(flag, "--version") == 0) {
        config->action = strcmp(flag, "--version") == 0 ? CONFIG_VERSION : CONFIG_HELP;
        return true;
    }
    size_t size = strcspn(flag, "=");
    bool dashed = strncmp(flag, "--", 2) == 0;
    const struct setting *setting = dashed ? find_setting(flag + 2, size - 2) : NULL;
    if (!setting && (size != strlen("--config") || strncmp(flag, "--config", size) != 0)) {
        return error_set(error, ERROR_BAD_CONFIG, "unknown argument \"%.*s\"; see --help",
                         (int)size, flag);
    }
    const char *value = "";
    if (flag[size]) {
        value = flag + size + 1;
    } else if (setting && setting->kind == KIND_SWITCH) {
        value = "true";
    } else if (*at < argc && strncmp(argv[*at], "--", 2) != 0) {
        value = argv[(*at)++];
    }
    if (!setting) {
        *path = value;
        return value[0] || error_set(error, ERROR_BAD_CONFIG, "--config: needs a value");
    }
    return set(config, setting, "", value, error) || error_context(error, "--%s", setting->name);
}

static bool read_flags(struct config *config, int argc, char *const *argv, const char **path,
                       struct error *error) {
    for (int at = 1; at < argc && config->action == CONFIG_SERVE;) {
        if (!read_flag(config, argc, argv, &at, path, error)) {
            return false;
        }
    }
    return true;
}

bool config_load(struct config *config, int argc, char *const *argv, struct error *error) {
    *config = (struct config){0};
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        if (settings[i].fallback && !set(config, &settings[i], "", settings[i].fallback, error)) {
            return false;
        }
    }
    const char *path = NULL;
    if (!read_flags(config, argc, argv, &path, error)) {
        return false;
    }
    if (config->action != CONFIG_SERVE) {
        return true;
    }
    /* Flags win over the file, so they are read again after it. */
    if (path && !(read_file(config, path, error) && read_flags(config, argc, argv, &path, error))) {
        return false;
    }
    return !(config->tokens && config->no_auth) ||
           error_set(error, ERROR_BAD_CONFIG, "tokens and no-auth cannot both be set");
}

void config_free(struct config *config) {
    free(config->db);
    free(config->listen);
    free(config->http);
    free(config->tokens);
    free(config->cors_origins);
    free(config->host_names);
}

static void put_flag(struct buf *out, const char *name, const char *value, const char *help) {
    buf_printf(out, "  --%s %-*s %s", name, (int)(20 - strlen(name)), value, help);
}

void config_put_help(struct buf *out) {
    buf_puts(out, "Usage: simhealthd [FLAG...]\n\n"
                  "Takes contact frames from simulators, judges and stores them, and answers\n"
                  "queries over HTTP. Runs in the foreground until SIGTERM or Ctrl-C.\n\n");
    put_flag(out, "config", "FILE", "lines of NAME = VALUE for the flags below, which win\n");
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        put_flag(out, settings[i].name, value_names[settings[i].kind], settings[i].help);
        if (settings[i].fallback) {
            buf_printf(out, " [%s]", settings[i].fallback);
        }
        buf_puts(out, "\n");
    }
    put_flag(out, "help", "", "print this\n");
    put_flag(out, "version", "", "print the version\n");
    buf_puts(out,
             "\nExample:\n"
             "  simhealthd --db runs.db --listen 0.0.0.0:7450 --tokens tokens --max-age 90d\n");
}
