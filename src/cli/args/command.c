#include "cli/commands/commands.h"
#include "cli/model/explain.h"

const struct command *const commands[] = {
    &check_command,
    &run_command,
    &explain_command,
    &send_command,
    &runs_command,
    &show_command,
    &events_command,
    &compare_command,
    &replay_command,
    &export_command,
    &delete_command,
    &backup_command,
    NULL,
};

static const struct option common_options[] = {
    {.name = "json", .kind = OPTION_FLAG, .help = "print JSON for programs"},
    {.name = "help", .kind = OPTION_FLAG, .help = "print this help"},
    {0},
};

const struct command *command_find(const char *name) {
    const struct command *const *command = commands;
    while (*command && strcmp((*command)->name, name) != 0) {
        command++;
    }
    return *command;
}

const struct option *command_option_at(const struct command *command, size_t index) {
    for (size_t i = 0; i <= COMMAND_MAX_TABLES; i++) {
        const struct option *option = i < COMMAND_MAX_TABLES ? command->options[i] : common_options;
        for (; option && option->name; option++) {
            if (index-- == 0) {
                return option;
            }
        }
    }
    return NULL;
}
