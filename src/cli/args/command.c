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

struct option_set command_options(const struct command *command) {
    struct option_set set = {.tables[COMMAND_MAX_TABLES] = common_options};
    memcpy(set.tables, command->options, sizeof command->options);
    return set;
}

const struct option *command_option_at(const struct command *command, size_t index) {
    struct option_set set = command_options(command);
    return option_at(&set, index);
}
