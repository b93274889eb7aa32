/* Each command is defined in the file of its name. */
#pragma once

#include "cli/args/args.h"

extern const struct command backup_command;
extern const struct command compare_command;
extern const struct command delete_command;
extern const struct command events_command;
extern const struct command export_command;
extern const struct command runs_command;
extern const struct command send_command;
extern const struct command show_command;

/* The model commands' tables are in model_commands.c. Only the helper program links the rest. */
extern const struct command check_command;
extern const struct command replay_command;
extern const struct command run_command;

int check_main(const struct args *args);
int replay_main(const struct args *args);
int run_main(const struct args *args);
