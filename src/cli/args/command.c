#include "cli/args/command.h"

#include <string.h>

static const struct option common_options[] = {
    {"json", OPTION_FLAG, .help = "print JSON for programs"},
    {"help", OPTION_FLAG, .help = "print this help"},
    {0},
};

struct option_set command_options(const struct command *command) {
    struct option_set set = {.tables[COMMAND_MAX_TABLES] = common_options};
    memcpy(set.tables, command->options, sizeof command->options);
    return set;
}

const struct option *command_option_at(const struct command *command, size_t index) {
    struct option_set set = command_options(command);
    return option_at(&set, index);
}
