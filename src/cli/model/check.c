/* `simhealth check`: steps a model and judges it in this process, with no daemon. */
#include "cli/model/model_mains.h"
#include "cli/model/stepping.h"
#include "cli/output/print.h"

static void log_warning(void *context, const char *message) {
    (void)context;
    print_note("warning: %s", message);
}

static int step_and_report(struct stepping *stepping, simhealth_options *options) {
    struct error error;
    if (!stepping_open(stepping, options, &error)) {
        return print_error(&error);
    }
    while (stepping_goes_on(stepping)) {
        if (!stepping_step(stepping, &error)) {
            return print_error(&error);
        }
    }
    if (!stepping_conclude(stepping, &error)) {
        return print_error(&error);
    }
    return stepping_report(stepping, NULL);
}

int check_main(const struct args *args, const struct loader *loader) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.token = NULL;
    options.log = log_warning;

    struct stepping stepping = {.args = args, .loader = loader};
    int status = step_and_report(&stepping, &options);
    stepping_free(&stepping);
    return status;
}
