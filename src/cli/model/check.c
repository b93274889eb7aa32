#include "cli/commands/commands.h"
#include "cli/model/model_run.h"
#include "cli/output/print.h"

static void log_warning(void *context, const char *message) {
    (void)context;
    print_note("warning: %s", message);
}

int check_main(const struct args *args) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.token = NULL;
    options.log = log_warning;

    struct trial trial = {.args = args};
    struct error error;
    bool ok = trial_open(&trial, &options, &error);
    while (ok && trial_goes_on(&trial)) {
        ok = trial_step(&trial, &error);
    }
    ok = ok && trial_conclude(&trial, &error);
    int status = ok ? trial_report(&trial, NULL) : print_error(&error);
    trial_free(&trial);
    return status;
}
