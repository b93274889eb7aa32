#include "daemon/config.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <unistd.h>

static char folder[] = "/tmp/simhealth-config-XXXXXX";
static char path[64];
static struct config config;
static struct error error;

static void set_up(void) {
    cr_assert(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/conf", folder);
}

static void tear_down(void) {
    config_free(&config);
    unlink(path);
    rmdir(folder);
}

TestSuite(config, .init = set_up, .fini = tear_down);

static bool load(char *const *argv) {
    int argc = 0;
    while (argv[argc]) {
        argc++;
    }
    config_free(&config);
    return config_load(&config, argc, argv, &error);
}

#define LOAD(...) load((char *[]){"simhealthd", __VA_ARGS__, NULL})

static void save_bytes(const char *bytes, size_t size) {
    FILE *file = fopen(path, "wb");
    cr_assert(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static void save(const char *text) {
    save_bytes(text, strlen(text));
}

static void expect_error(bool ok, const char *words) {
    cr_assert_not(ok, "accepted, where \"%s\" was expected", words);
    cr_assert(strstr(error.message, words), "\"%s\" lacks \"%s\"", error.message, words);
}

Test(config, defaults) {
    cr_assert(load((char *[]){"simhealthd", NULL}));
    cr_assert_str_eq(config.db, "simhealth.db");
    cr_assert_str_eq(config.listen, "127.0.0.1:7450");
    cr_assert_str_eq(config.http, "127.0.0.1:7451");
    cr_assert(!config.tokens && !config.no_auth && !config.cors_origins && !config.host_names);
    cr_assert_eq(config.max_store_bytes, 10ULL << 30);
    cr_assert_eq(config.max_age_s, 0);
}

Test(config, sizes_and_times_take_units) {
    cr_assert(LOAD("--max-memory=1.5GiB", "--max-store", "20 gb", "--max-attachments", "0",
                   "--max-age", "90d", "--timeout", "1.5min"));
    cr_assert_eq(config.max_memory_bytes, 3ULL << 29);
    cr_assert_eq(config.max_store_bytes, 20000000000);
    cr_assert_eq(config.max_attachment_bytes, 0);
    cr_assert_eq(config.max_age_s, 90 * 86400);
    cr_assert_eq(config.timeout_s, 90);
}

Test(config, bad_flags_are_named) {
    expect_error(LOAD("--max-store", "10"), "--max-store: \"10\" is not a size with its unit");
    expect_error(LOAD("--max-store", "1,5GiB"), "is not a size");
    expect_error(LOAD("--max-store", "-1GiB"), "is not a size");
    expect_error(LOAD("--max-store", "99999999999TiB"), "at most");
    expect_error(LOAD("--max-age", "3m"), "--max-age: \"3m\" is not");
    expect_error(LOAD("--max-connections", "0"), "at least 1");
    expect_error(LOAD("--max-connections", "1.5"), "not a whole number");
    expect_error(LOAD("--listen", "7450"), "--listen: \"7450\" is not HOST:PORT");
    expect_error(LOAD("--db", "--no-auth"), "--db: needs a value");
    expect_error(LOAD("--config"), "--config: needs a value");
    expect_error(LOAD("--max"), "unknown argument \"--max\"");
    expect_error(LOAD("runs.db"), "unknown argument \"runs.db\"");
    expect_error(LOAD("--tokens", "t", "--no-auth"), "cannot both");
}

Test(config, flags_win_and_paths_start_from_the_file) {
    save("db = runs.db\ntokens = /etc/tokens\ntimeout = 5s\nmax-connections = 7\n");
    cr_assert(LOAD("--timeout", "9s", "--config", path), "%s", error.message);
    char expected[80];
    snprintf(expected, sizeof expected, "%s/runs.db", folder);
    cr_assert_str_eq(config.db, expected);
    cr_assert_str_eq(config.tokens, "/etc/tokens");
    cr_assert_eq(config.timeout_s, 9);
    cr_assert_eq(config.max_connections, 7);
}

Test(config, files_as_editors_save_them) {
    static const char *const forms[] = {
        "db = /a b#1.db\nno-auth = true\n",
        "\xef\xbb\xbf# notes\r\n\r\ndb=/a b#1.db\r\nno-auth=YES",
        "\tdb\t=\t\"/a b#1.db\"  # why\rno_auth = 'on'\r",
        "db\xc2\xa0=\xc2\xa0/a b#1.db\xc2\xa0\nno-auth = true\n",
        "db = /a b#1.db   # why\nno-auth = 1 \n\n\n",
    };
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        save(forms[i]);
        cr_assert(LOAD("--config", path), "form %zu: %s", i, error.message);
        cr_assert_str_eq(config.db, "/a b#1.db");
        cr_assert(config.no_auth);
    }
    static const char utf16[] = "\xff\xfe"
                                "d\0b\0=\0/\0x\0\r\0\n\0";
    save_bytes(utf16, sizeof utf16 - 1);
    cr_assert(LOAD("--config", path), "%s", error.message);
    cr_assert_str_eq(config.db, "/x");
}

Test(config, a_bad_file_gives_line_and_cause) {
    static const char *const cases[][2] = {
        {"# a\r\n\r\nlisten 127.0.0.1:1\r\n", "line 3: expected NAME = VALUE"},
        {"db = a\nmax-memroy = 1GiB\n", "line 2: no setting is called \"max-memroy\""},
        {"db = a\ndb = b\n", "line 2: db is set twice"},
        {"db = \"a\n", "line 1: db: the value must end at a closing quote"},
        {"tokens = # none\n", "line 1: tokens: needs a value"},
        {"no-auth = maybe\n", "line 1: no-auth: \"maybe\" is neither"},
        {"\ndb = caf\xe9\n", "line 2: byte 0xe9"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        save(cases[i][0]);
        expect_error(LOAD("--config", path), cases[i][1]);
        cr_assert(strstr(error.message, path));
    }
    unlink(path);
    expect_error(LOAD("--config", path), "No such file");
}

Test(config, a_tokens_file_given_by_mistake_is_not_quoted) {
    static const char *const forms[] = {"write c2VjcmV0\n", "write c2VjcmV0==\n"};
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        save(forms[i]);
        expect_error(LOAD("--config", path), "line 1");
        cr_assert_not(strstr(error.message, "c2VjcmV0"));
    }
}
