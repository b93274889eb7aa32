/* simhealth-model: the private helper that runs the model commands on this build's MuJoCo. */
#include "cli/args/dispatch.h"
#include "cli/model/model_mains.h"
#include "engines/mujoco/model.h"

static int run_model(const struct args *args, char **argv) {
    (void)argv;
    return model_main(args, mujoco_loader());
}

int main(int argc, char **argv) {
    if (argc == 0) {
        return EXIT_BAD_INPUT;
    }
    return dispatch(argv, run_model);
}
