/* From a command line to an exit status: the part that both programs share. */
#pragma once

#include "cli/args/args.h"

/* `run_model` carries out a model command, whose arguments have been checked. */
int dispatch(char **argv, int (*run_model)(const struct args *args, char **argv));
