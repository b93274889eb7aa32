#include "cli/commands.h"
#include "cli/print.h"
#include "cli/trial.h"

int check_main(const struct args *args) {
    simhealth_options options = simhealth_default_options();
    options.server = NULL;
    options.token = NULL;

    struct trial trial = {.args = args};
    struct error error;
    bool ok = trial_open(&trial, &options, &error);
    if (ok) {
        trial_print_warnings(&trial);
    }
    while (ok && trial_goes_on(&trial)) {
        ok = trial_step(&trial, &error);
    }
    ok = ok && trial_conclude(&trial, &error);
    int status = ok ? trial_report(&trial, NULL) : print_error(&error);
    trial_free(&trial);
    return status;
}
