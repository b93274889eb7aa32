/* From a command line to an exit status: the main() of simhealth and of its helper program. */
#pragma once

#include "cli/args/args.h"

/*
 * `run_model` carries out a model command, whose arguments have been checked. `argv` may be
 * reordered. After a deferred interrupt this does not return: the program ends by that signal.
 */
int dispatch(char **argv, int (*run_model)(const struct args *args, char **argv));
