#include "cli/model/stepping.h"

#include "cli/input/policy_file.h"
#include "cli/interrupt.h"
#include "cli/output/print.h"

bool stepping_open(struct stepping *stepping, simhealth_options *options, struct error *error) {
    const struct args *args = stepping->args;
    struct model_run_request request = {
        .seconds = args_number(args, "seconds"),
        .keyframe = args_text(args, "keyframe"),
        .noise = args_number(args, "noise"),
        .seed = (uint64_t)args_integer(args, "seed"),
    };
    options->worlds = (uint32_t)args_integer(args, "worlds");
    options->profile = args_text(args, "profile");
    if (!policy_file_read(args, &stepping->policy, &options->policy, error) ||
        !loader_read_file(stepping->loader, args->operands[0], &stepping->model, error)) {
        return false;
    }
    if (!model_run_open(&stepping->run, &stepping->model, &request, options, error)) {
        if (error->code == ERROR_BAD_MODEL) {
            error_context(error, "%s", args->operands[0]);
        }
        return false;
    }
    interrupt_defer();
    return true;
}

void stepping_free(struct stepping *stepping) {
    model_run_free(&stepping->run);
    loaded_model_free(&stepping->model);
    buf_free(&stepping->policy);
}

bool stepping_goes_on(const struct stepping *stepping) {
    return model_run_goes_on(&stepping->run) && !interrupt_pending();
}

bool stepping_step(struct stepping *stepping, struct error *error) {
    struct model_run *run = &stepping->run;
    print_progress("Stepping: %.2f of %g s, %u of %u worlds running",
                   (double)run->steps_taken * run->dt_s, (double)run->steps * run->dt_s,
                   run->running, run->worlds);
    return model_run_step(run, error);
}

bool stepping_conclude(struct stepping *stepping, struct error *error) {
    struct model_run *run = &stepping->run;
    if (interrupt_pending()) {
        print_note("interrupted after %g s of simulated time",
                   (double)run->steps_taken * run->dt_s);
    }
    return model_run_conclude(run, error);
}
