/*
 * The commands of simhealth. Each is defined in the file of its name, and listed in commands.c.
 * They run on the main thread.
 */
#pragma once

#include "cli/args/args.h"

/* Every command, in the order of the help, then NULL. */
extern const struct command *const commands[];

/* NULL if there is none of that name. */
const struct command *command_find(const char *name);

extern const struct command backup_command;
extern const struct command causes_command;
extern const struct command compare_command;
extern const struct command events_command;
extern const struct command export_command;
extern const struct command groups_command; /* in runs.c */
extern const struct command runs_command;
extern const struct command hosts_command;
extern const struct command send_command;
extern const struct command show_command;

/* In changes.c. */
extern const struct command close_command, delete_command, pin_command, unpin_command;

/* In recovery.c. */
extern const struct command compact_command;
extern const struct command repair_command;
extern const struct command verify_command;

/* These are apart from their code in cli/model, so that simhealth parses them without MuJoCo. */
extern const struct command check_command;
extern const struct command explain_command;
extern const struct command fix_command;
extern const struct command replay_command;
extern const struct command run_command;
