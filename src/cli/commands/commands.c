#include "cli/commands/commands.h"

const struct command *const commands[] = {
    &check_command,
    &fix_command,
    &run_command,
    &explain_command,
    &send_command,
    &groups_command,
    &runs_command,
    &show_command,
    &events_command,
    &causes_command,
    &hosts_command,
    &compare_command,
    &replay_command,
    &export_command,
    &pin_command,
    &unpin_command,
    &close_command,
    &delete_command,
    &backup_command,
    &verify_command,
    &repair_command,
    &compact_command,
    NULL,
};

const struct command *command_find(const char *name) {
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0) {
        command++;
    }
    return *command;
}
