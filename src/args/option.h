/*
 * Command-line options as tables, and the one parser that reads them for simhealth and simhealthd.
 * It takes `--name`, `--name VALUE` and `--name=VALUE`. Unlike getopt_long it takes no
 * abbreviation, since each would have to keep working as options are added. A program words its
 * own refusal of an unknown option or a missing value.
 *
 * Nothing here allocates or keeps state, so any thread may call it. Results point into the
 * caller's tables and words.
 */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

enum option_kind {
    OPTION_FLAG,    /* takes no value */
    OPTION_SWITCH,  /* a flag that may also be written `--name=false` */
    OPTION_TEXT,    /* not empty */
    OPTION_PATH,    /* text that names a file */
    OPTION_ADDRESS, /* HOST:PORT */
    OPTION_PAIR,    /* KEY=VALUE */
    OPTION_CHOICE,  /* one of the words in `value`, which reads "a|b|c" */
    OPTION_NUMBER,  /* finite, and 0 or more */
    OPTION_INTEGER, /* in decimal, from `min` to `max` */
    OPTION_COUNT,   /* these three are quantities (quantity.h), from `min` to `max` */
    OPTION_BYTES,
    OPTION_SECONDS,
};

/* A table of options ends with {0}. */
struct option {
    const char *name; /* without its dashes */
    enum option_kind kind;
    const char *value;    /* the value's name in the help, such as "SECONDS" */
    const char *help;     /* a phrase, with no full stop */
    const char *fallback; /* the default, as it would be typed, or NULL */
    bool repeats;
    bool required;
    int min;
    int64_t max;
    size_t offset; /* of its member, in a program that keeps its settings in a struct */
};

/* Enough for a command's own options and the groups that it shares with other commands. */
#define OPTION_MAX_TABLES 6

/* All the options that one command line may have. */
struct option_set {
    const struct option *tables[OPTION_MAX_TABLES]; /* any may be NULL */
    bool underscores;                               /* max_age may be written for max-age */
};

/* One word of a command line, with the value that belongs to it. */
struct argument {
    const char *word;
    const struct option *option; /* NULL unless the word names one in the set */
    const char *value;           /* NULL if none was given */
};

/* Counts through the tables in their order; NULL past the last option. */
const struct option *option_at(const struct option_set *set, size_t index);
/* By the whole of `name` up to any "=", without dashes; NULL if there is none. */
const struct option *option_find(const struct option_set *set, const char *name);

/*
 * Reads the first of the NULL-terminated *words, and moves *words past what it used. An option
 * that needs a value takes the next word for it, unless that begins with "--".
 */
struct argument option_take(const struct option_set *set, char *const **words);

/*
 * Checks a value against the option's kind. For a switch, an integer or a quantity it also sets
 * *number. The error's message leaves out the option's name, for the caller to put before it.
 */
bool option_read_value(const struct option *option, const char *text, uint64_t *number,
                       struct error *error);
