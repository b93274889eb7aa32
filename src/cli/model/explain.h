/* `simhealth explain`. The main program parses its arguments, and the helper program runs it. */
#pragma once

#include "cli/args/args.h"

extern const struct command explain_command;

/* Prints the explanation or an error, and returns the exit status. */
int explain_main(const struct args *args);
