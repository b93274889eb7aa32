/* --help, and the wording that the man page shares with it. For the main thread. */
#pragma once

#include "base/buf.h"
#include "cli/args/command.h"

#define HELP_SUMMARY "judge the contacts of physics simulations, and read their history"
#define HELP_MANUAL                                                                                \
    "'simhealth help TOPIC' prints a page of the manual. Each flag and finding is a topic, such "  \
    "as PEN_FAIL. Start with 'simhealth help tutorial', or list the pages with 'simhealth help "   \
    "manual'."

struct help_entry {
    const char *term;
    const char *meaning;
};

/* Each ends with {0}. */
extern const struct help_entry help_environment[];
extern const struct help_entry help_exit_statuses[];

/* Appends the command's name, its operands and its required options. */
void help_put_usage(struct buf *out, const struct command *command);
/* Appends what the option does, with its default. */
void help_put_meaning(struct buf *out, const struct option *option);

/* The list of commands, the environment and the exit statuses, on standard output. */
void help_print_overview(void);
/* One command's usage, options and examples. */
void help_print_command(const struct command *command);
