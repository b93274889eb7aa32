#include "cli/model/model_mains.h"

#include "cli/commands/commands.h"

#include <assert.h>

static const struct {
    const struct command *command;
    int (*run)(const struct args *args, const struct loader *loader);
} mains[] = {
    {&check_command, check_main},     {&fix_command, fix_main},       {&run_command, run_main},
    {&explain_command, explain_main}, {&replay_command, replay_main},
};

int model_main(const struct args *args, const struct loader *loader) {
    for (size_t i = 0; i < COUNT_OF(mains); i++) {
        if (mains[i].command == args->command) {
            return mains[i].run(args, loader);
        }
    }
    assert(!"every model command is listed above");
    return EXIT_BAD_INPUT;
}
