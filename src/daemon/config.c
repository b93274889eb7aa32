#include "daemon/config.h"

#include "args/option.h"
#include "base/address.h"
#include "base/file.h"
#include "fleet/pg.h"
#include "fleet/ship/shipper.h"

#include <assert.h>
#include <stdlib.h>

/* Far more than any config file, so that naming a store by mistake is refused quickly. */
#define MAX_FILE_BYTES (1U << 20)
/* What a flag's name and its value's name take together in the help. */
#define HELP_TERM_COLUMNS 20

#define AT(member) .offset = offsetof(struct config, member)

static const struct option file_option[] = {
    {"config", OPTION_PATH, "FILE", "lines of NAME = VALUE for the flags below, which win",
     AT(file)},
    {0},
};

/* A setting's name is both its flag and its key in the config file. */
static const struct option settings[] = {
    {"db", OPTION_PATH, "FILE", "the store, created if missing", "simhealth.db", AT(db)},
    {"listen", OPTION_ADDRESS, "HOST:PORT", "where simulators connect", ADDRESS_DEFAULT_INGEST,
     AT(listen)},
    {"http", OPTION_ADDRESS, "HOST:PORT", "the API and the dashboard", ADDRESS_DEFAULT_HTTP,
     AT(http)},
    {"fleet", OPTION_TEXT, "URI", "take no frames, and show all hosts from PostgreSQL", AT(fleet)},
    {"tokens", OPTION_PATH, "FILE", "lines of `read|write TOKEN [name=NAME]`", AT(tokens)},
    {"no-auth", OPTION_SWITCH, "", "serve beyond loopback without tokens", AT(no_auth)},
    {"cors-origins", OPTION_TEXT, "A,B", "web origins that may call the API", AT(cors_origins)},
    {"host-names", OPTION_TEXT, "A,B", "more Host names for loopback HTTP", AT(host_names)},
    {"ship", OPTION_TEXT, "URI", "also send history to a fleet's PostgreSQL", AT(ship)},
    {"ship-name", OPTION_TEXT, "NAME", "this host's name there, if not its hostname",
     AT(ship_name)},
    {"ship-rate", OPTION_COUNT, "N", "batches a second, while there is news", "1", AT(ship_rate_hz),
     .min = 1, .max = 100},
    {"ship-as-new", OPTION_SWITCH, "", "ship a restored or copied store as a new one",
     AT(ship_as_new)},
    {"max-connections", OPTION_COUNT, "N", "on the ingest port", "4096", AT(max_connections),
     .min = 1, .max = 1000000},
    {"max-memory", OPTION_BYTES, "SIZE", "for connected runs", "4GiB", AT(max_memory_bytes),
     .min = 1 << 20, .max = INT64_MAX},
    {"keep-episodes", OPTION_COUNT, "N", "never failed, per run; then a sample", "100000",
     AT(keep_episodes), .max = INT32_MAX},
    {"keep-failures", OPTION_COUNT, "N", "per run, flag and pair; then a sample", "10000",
     AT(keep_failures), .max = INT32_MAX},
    {"thin-old-failures", OPTION_SWITCH, "", "sample the failures that 0.1.0 stored, too",
     AT(thin_old_failures)},
    {"max-store", OPTION_BYTES, "SIZE", "then the largest run is thinned; 0 is no limit", "10GiB",
     AT(max_store_bytes), .max = INT64_MAX},
    {"max-attachments", OPTION_BYTES, "SIZE", "replay data for each run", "256MiB",
     AT(max_attachment_bytes), .max = INT64_MAX},
    {"max-age", OPTION_SECONDS, "TIME", "then even failures are deleted; 0 is never", "0",
     AT(max_age_s), .max = 36500LL * 86400},
    {"close-after", OPTION_SECONDS, "TIME", "for runs that are not heard from; 0 is never", "1h",
     AT(close_after_s), .max = 36500LL * 86400},
    {"timeout", OPTION_SECONDS, "TIME", "for silent or vanished peers", "60s", AT(timeout_s),
     .min = 1, .max = 3600},
    {0},
};

/* A fleet's view has no ingest port and no file. The last four are then the fleet's retention. */
static const char *const fleet_view_settings[] = {
    "fleet",      "http",          "tokens",        "no-auth",   "cors-origins",
    "host-names", "keep-episodes", "keep-failures", "max-store", "max-age",
};

static const struct option_set flags = {{file_option, settings}, .underscores = true};
static const struct option_set file_keys = {{settings}, .underscores = true};

/* In a set of settings. --config is none. */
static uint32_t bit_of(const struct option *setting) {
    static_assert(COUNT_OF(settings) <= 32, "each setting needs a bit");
    return setting == file_option ? 0 : 1U << (setting - settings);
}

/* A relative path starts from `folder`, which is empty or ends in a slash. */
static bool set(struct config *config, const struct option *setting, const char *folder,
                const char *value, struct error *error) {
    void *member = (char *)config + setting->offset;
    uint64_t number = 0;
    if (!value || !*value) {
        return error_set(error, ERROR_BAD_CONFIG, "needs a value");
    }
    if (!option_read_value(setting, value, &number, error)) {
        return false;
    }
    if (setting->kind == OPTION_SWITCH) {
        *(bool *)member = number;
        return true;
    }
    if (setting->max > 0) { /* only numbers have a range */
        *(uint64_t *)member = number;
        return true;
    }
    struct buf joined = {0};
    if (setting->kind == OPTION_PATH && *value != '/') {
        buf_puts(&joined, folder);
    }
    buf_puts(&joined, value);
    char **text = member;
    free(*text);
    *text = buf_take_text(&joined);
    if (!*text) {
        return error_no_memory(error);
    }
    return true;
}

static char *skip_blanks(char *text) {
    text += strspn(text, " \t");
    /* Text that was pasted from a web page has no-break spaces. */
    while (strncmp(text, "\xc2\xa0", 2) == 0) {
        text += 2 + strspn(text + 2, " \t");
    }
    return text;
}

/* Cuts off blanks at both ends, and a comment: a # at the start or after a blank. */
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

/* The value without its quotes, if it has any; NULL if they do not close at its end. */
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
        /* The line is not shown, in case the tokens file was given by mistake. */
        return error_set(error, ERROR_BAD_CONFIG, "expected NAME = VALUE");
    }
    *equals = '\0';
    trim(line);
    const struct option *setting = option_find(&file_keys, line);
    if (!setting) {
        return error_set(error, ERROR_BAD_CONFIG, "no setting is called \"%.*s\"; see --help",
                         (int)strcspn(line, " \t"), line);
    }
    uint32_t bit = bit_of(setting);
    if (*seen & bit) {
        return error_set(error, ERROR_BAD_CONFIG, "%s is set twice", setting->name);
    }
    *seen |= bit;
    config->given |= bit;
    const char *value = unquote(equals + 1, error);
    if (!value || !set(config, setting, folder, value, error)) {
        return error_context(error, "%s", setting->name);
    }
    return true;
}

static bool read_lines(struct config *config, const char *folder, char *text, struct error *error) {
    uint32_t seen = 0;
    for (size_t number = 1; *text; number++) {
        char *end = text + strcspn(text, "\r\n");
        char *next = end + strnlen(end, strncmp(end, "\r\n", 2) == 0 ? 2 : 1);
        *end = '\0';
        if (!read_line(config, folder, text, &seen, error)) {
            return error_context(error, "%s: line %zu", config->file, number);
        }
        text = next;
    }
    return true;
}

static bool read_file(struct config *config, struct error *error) {
    struct buf contents = {0};
    if (!file_read_text(config->file, MAX_FILE_BYTES, &contents, error)) {
        buf_free(&contents);
        return false;
    }
    char *text = buf_take_text(&contents);
    const char *slash = strrchr(config->file, '/');
    char *folder = strndup(config->file, slash ? (size_t)(slash + 1 - config->file) : 0);
    bool ok = false;
    if (text && folder) {
        ok = read_lines(config, folder, text, error);
    } else {
        error_no_memory(error);
    }
    free(folder);
    free(text);
    return ok;
}

static bool read_flag(struct config *config, struct argument flag, struct error *error) {
    if (strcmp(flag.word, "--help") == 0 || strcmp(flag.word, "-h") == 0) {
        config->action = CONFIG_HELP;
        return true;
    }
    if (strcmp(flag.word, "--version") == 0) {
        config->action = CONFIG_VERSION;
        return true;
    }
    if (!flag.option) {
        return error_set(error, ERROR_BAD_CONFIG, "unknown argument \"%.*s\"; see --help",
                         (int)strcspn(flag.word, "="), flag.word);
    }
    if (!flag.value && flag.option->kind == OPTION_SWITCH) {
        flag.value = "true";
    }
    config->given |= bit_of(flag.option);
    if (!set(config, flag.option, "", flag.value, error)) {
        return error_context(error, "--%s", flag.option->name);
    }
    return true;
}

/* Stops at --help or --version. */
static bool read_flags(struct config *config, int argc, char *const *argv, struct error *error) {
    char *const *words = argv + 1;
    while (words < argv + argc && config->action == CONFIG_SERVE) {
        if (!read_flag(config, option_take(&flags, &words), error)) {
            return false;
        }
    }
    return true;
}

bool config_was_given(const struct config *config, const char *name) {
    const struct option *setting = option_find(&file_keys, name);
    assert(setting);
    return config->given & bit_of(setting);
}

static bool check_fleet_view(const struct config *config, struct error *error) {
    uint32_t others = config->given;
    for (size_t i = 0; i < COUNT_OF(fleet_view_settings); i++) {
        others &= ~bit_of(option_find(&file_keys, fleet_view_settings[i]));
    }
    if (others) {
        return error_set(
            error, ERROR_BAD_CONFIG,
            "fleet and %s cannot both be set, since a fleet's view takes no frames and "
            "has no store of its own; give %s to the daemons that ship",
            settings[__builtin_ctz(others)].name, settings[__builtin_ctz(others)].name);
    }
    if (!pg_check_uri(config->fleet, error)) {
        return error_context(error, "fleet");
    }
    return true;
}

static bool check_shipping(const struct config *config, struct error *error) {
    if (config->ship && !pg_check_uri(config->ship, error)) {
        return error_context(error, "ship");
    }
    if (config->ship_name && !ship_check_name(config->ship_name, error)) {
        return error_context(error, "ship-name");
    }
    return true;
}

bool config_load(struct config *config, int argc, char *const *argv, struct error *error) {
    *config = (struct config){0};
    for (const struct option *setting = settings; setting->name; setting++) {
        if (setting->fallback && !set(config, setting, "", setting->fallback, error)) {
            return false;
        }
    }
    if (!read_flags(config, argc, argv, error)) {
        return false;
    }
    if (config->action != CONFIG_SERVE) {
        return true;
    }
    /* Flags win over the file, so they are read again after it. */
    if (config->file && (!read_file(config, error) || !read_flags(config, argc, argv, error))) {
        return false;
    }
    if (config->tokens && config->no_auth) {
        return error_set(error, ERROR_BAD_CONFIG, "tokens and no-auth cannot both be set");
    }
    if (config->fleet) {
        return check_fleet_view(config, error);
    }
    return check_shipping(config, error);
}

void config_free(struct config *config) {
    free(config->file);
    free(config->db);
    free(config->listen);
    free(config->http);
    free(config->fleet);
    free(config->tokens);
    free(config->cors_origins);
    free(config->host_names);
    free(config->ship);
    free(config->ship_name);
}

static void put_flag(struct buf *out, const char *name, const char *value, const char *help) {
    buf_printf(out, "  --%s %-*s %s", name, HELP_TERM_COLUMNS - (int)strlen(name), value, help);
}

void config_put_help(struct buf *out) {
    buf_puts(out, "Usage: simhealthd [FLAG...]\n\n"
                  "Takes contact frames from simulators, judges and stores them, and answers\n"
                  "queries over HTTP. Runs in the foreground until SIGTERM or Ctrl-C.\n\n");
    const struct option *flag = NULL;
    for (size_t i = 0; (flag = option_at(&flags, i)); i++) {
        put_flag(out, flag->name, flag->value, flag->help);
        if (flag->fallback) {
            buf_printf(out, " [%s]", flag->fallback);
        }
        buf_puts(out, "\n");
    }
    put_flag(out, "help", "", "print this\n");
    put_flag(out, "version", "", "print the version\n");
    buf_puts(out,
             "\nExample:\n"
             "  simhealthd --db runs.db --listen 0.0.0.0:7450 --tokens tokens --max-age 90d\n");
}
