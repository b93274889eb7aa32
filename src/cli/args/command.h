/*
 * A command as data. Parsing, --help, the man page and shell completion all come from these
 * tables, so they cannot disagree.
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

struct command {
    const char *name;
    const char *operands[COMMAND_MAX_OPERANDS]; /* all required; MODEL and FILE complete as files */
    const char *summary;                        /* a phrase for the list of commands */
    const char *description;                    /* sentences; wrapped when printed */
    const char *example;                        /* whole command lines, parted by newlines */
    const struct option *options[COMMAND_MAX_TABLES]; /* besides --json and --help */
    /* Returns the exit status. NULL for a model command, which runs in the helper program. */
    int (*run)(const struct args *args);
};

/* Every command, in the order of the help, then NULL. */
extern const struct command *const commands[];

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);
/* The command's options, --json and --help among them. */
struct option_set command_options(const struct command *command);
/* One of those, in the order of the help; NULL past the last. */
const struct option *command_option_at(const struct command *command, size_t index);
