/*
 * A command as data. Parsing, --help, the man page and shell completion all come from these
 * tables, so they cannot disagree.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum exit_status {
    EXIT_DONE = 0,
    EXIT_UNHEALTHY = 1, /* a world was INVALID, or another check that was asked for failed */
    EXIT_BAD_INPUT = 2,
    EXIT_UNREACHABLE = 3,
};

enum option_kind {
    OPTION_FLAG,
    OPTION_TEXT,
    OPTION_PATH,    /* text that completes as a file's name */
    OPTION_PAIR,    /* KEY=VALUE */
    OPTION_CHOICE,  /* one of the words in `value`, which reads "a|b|c" */
    OPTION_NUMBER,  /* finite, and 0 or more */
    OPTION_INTEGER, /* from `min` to `max` */
};

/* A table of options ends with {0}. */
struct option {
    const char *name; /* without its dashes */
    enum option_kind kind;
    const char *value;    /* the value's name in the help, such as "SECONDS" */
    const char *help;     /* a phrase, with no full stop */
    const char *fallback; /* the default, as it would be typed */
    bool repeats;
    bool required;
    int min;
    int64_t max;
};

#define COMMAND_MAX_OPERANDS 3
#define COMMAND_MAX_TABLES 4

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
/* The command's options, --json and --help among them; NULL past the last. */
const struct option *command_option_at(const struct command *command, size_t index);
