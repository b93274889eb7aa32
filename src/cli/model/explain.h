/* `simhealth explain`, which runs in the helper program. */
#pragma once

#include "cli/args/args.h"

extern const struct command explain_command;

int explain_main(const struct args *args);
