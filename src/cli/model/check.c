/* `simhealth check`: steps a model and judges it in this process, with no daemon. */
#include "cli/commands/commands.h"
#include "cli/model/model_run.h"
#include "cli/output/print.h"

static void log_warning(void *context, const char *message) {
    (void)context;
    print_note("warning: %s", message);
}

static int step_and_report(struct model_run *run, simhealth_options *options) {
    struct error error;
    if (!model_run_open(run, options, &error)) {
        return print_error(&error);
    }
    while (model_run_goes_on(run)) {
        if (!model_run_step(run, &error)) {
            return print_error(&error);
        }
    }
    if (!model_run_conclude(run, &error)) {
        return print_error(&error);
    }
    return model_run_report(run, NULL);
}

int check_main(const struct args *args) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.token = NULL;
    options.log = log_warning;

    struct model_run run = {.args = args};
    int status = step_and_report(&run, &options);
    model_run_free(&run);
    return status;
}
