/* simhealth-model: the private helper that carries out the commands that need MuJoCo. */
#include "cli/args/dispatch.h"
#include "cli/commands/commands.h"
#include "cli/model/explain.h"

#include <assert.h>

static const struct {
    const struct command *command;
    int (*run)(const struct args *args);
} mains[] = {
    {&check_command, check_main},
    {&run_command, run_main},
    {&explain_command, explain_main},
    {&replay_command, replay_main},
};

static int run_model(const struct args *args, char **argv) {
    (void)argv;
    for (size_t i = 0; i < COUNT_OF(mains); i++) {
        if (mains[i].command == args->command) {
            return mains[i].run(args);
        }
    }
    assert(!"every model command is listed above");
    return EXIT_BAD_INPUT;
}

int main(int argc, char **argv) {
    if (argc == 0) {
        return EXIT_BAD_INPUT;
    }
    return dispatch(argv, run_model);
}
