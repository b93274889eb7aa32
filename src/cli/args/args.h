/*
 * One command's operands and options, read by the parser in args/option.h and checked against the
 * command's tables. Every string points into argv or those tables. Once parsed, any thread may
 * read them.
 */
#pragma once

#include "base/buf.h"
#include "cli/args/command.h"

struct args {
    const struct command *command;
    struct option_set options;
    const char *operands[COMMAND_MAX_OPERANDS];
    struct buf given; /* a struct argument for each option that was typed, in their order */
};

/* Whether --help or -h is among the words, before any "--". Then nothing else need be checked. */
bool args_ask_for_help(char *const *words);

/*
 * `words` follow the command's name and end with NULL. Errors (ERROR_BAD_USAGE) name the word, and
 * suggest the nearest. Call args_free either way.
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
/* A number or an integer; NaN if it has no value. */
double args_number(const struct args *args, const char *name);
/* An OPTION_INTEGER; -1 if it has no value. */
int64_t args_integer(const struct args *args, const char *name);
/* Whether its value is `word`. */
bool args_is(const struct args *args, const char *name, const char *word);
