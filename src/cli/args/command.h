/*
 * A command as data. Parsing, --help, the man page and shell completion all come from these
 * tables, so they cannot disagree. They are all static, and any thread may read them.
 */
#pragma once

#include "args/option.h"

enum exit_status {
    EXIT_DONE = 0,
    EXIT_UNHEALTHY = 1, /* a world was INVALID, or another check that was asked for failed */
    EXIT_BAD_INPUT = 2,
    EXIT_UNREACHABLE = 3,
};

/* As many as explain takes. */
#define COMMAND_MAX_OPERANDS 3
/* The last table of a command's option set holds --json and --help. */
#define COMMAND_MAX_TABLES (OPTION_MAX_TABLES - 1)

struct args;
struct http;

struct command {
    const char *name;
    const char
        *operands[COMMAND_MAX_OPERANDS]; /* optional as [RUN]; MODEL and FILE complete as files */
    const char *summary;                 /* a phrase for the list of commands */
    const char *description;             /* sentences; wrapped when printed */
    const char *example;                 /* whole command lines, parted by newlines */
    const struct option *options[COMMAND_MAX_TABLES]; /* besides --json and --help */
    /*
     * Each returns the exit status. A command that asks the daemon over HTTP has `query`, and any
     * other has `run`. A model command has neither, as it runs in the helper program.
     */
    int (*query)(struct http *http, const struct args *args);
    int (*run)(const struct args *args);
    /* Optional: what a model command can still do, once it has been said that MuJoCo is missing. */
    int (*without_engine)(const struct args *args);
};

/* The command's options, --json and --help among them. */
struct option_set command_options(const struct command *command);
/* One of those, in the order of the help; NULL past the last. */
const struct option *command_option_at(const struct command *command, size_t index);
