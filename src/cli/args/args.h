/* A command line, checked against its command's tables. Strings point into argv. */
#pragma once

#include "base/buf.h"
#include "cli/args/command.h"

struct args {
    const struct command *command;
    const char *operands[COMMAND_MAX_OPERANDS];
    struct buf given; /* the options, in their order */
};

/*
 * `words` follow the command's name and end with NULL. With --help among them nothing else is
 * checked. Errors (ERROR_BAD_USAGE) name the word, and suggest the nearest. Free `args` either way.
 */
bool args_parse(struct args *args, const struct command *command, char *const *words,
                struct error *error);
void args_free(struct args *args);

/* In these, `name` must be one of the command's options. */

/* Whether it was typed. */
bool args_has(const struct args *args, const char *name);
/* The last value given, else the fallback, else NULL. */
const char *args_text(const struct args *args, const char *name);
/* Each value of an option that repeats; NULL past the last. */
const char *args_text_at(const struct args *args, const char *name, size_t index);
/* NaN if it has no value. */
double args_number(const struct args *args, const char *name);
/* -1 if it has no value. */
int64_t args_integer(const struct args *args, const char *name);
/* Whether its value is `word`. */
bool args_is(const struct args *args, const char *name, const char *word);
