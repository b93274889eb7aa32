/* `simhealth fix`: finds and proves a remedy for a model file, or for a stored failure. */
#include "cli/input/policy_file.h"
#include "cli/interrupt.h"
#include "cli/model/fix_text.h"
#include "cli/model/model_mains.h"
#include "cli/model/stored_failure.h"
#include "cli/output/view.h"
#include "remedy/remedy.h"

#include <math.h>
#include <strings.h>
#include <sys/stat.h>

#define MODEL_SECONDS 2

/* Starts as {0}, and owns all that the request points to, apart from the arguments. */
struct job {
    struct remedy_request request;
    struct buf title;
    struct buf policy;
    struct loaded_model model;
    struct stored_failure failure;
    struct replay *replay;
};

/* A run may have any name, so only what exists or looks like a model's path is taken for one. */
static bool is_model_file(const char *operand) {
    static const char *const extensions[] = {".xml", ".mjcf", ".urdf", ".mjb"};
    const char *dot = strrchr(operand, '.');
    for (size_t i = 0; dot && i < COUNT_OF(extensions); i++) {
        if (strcasecmp(dot, extensions[i]) == 0) {
            return true;
        }
    }
    struct stat status;
    return stat(operand, &status) == 0 && !S_ISDIR(status.st_mode);
}

static bool refuse_option(const struct args *args, const char *name, const char *owner,
                          struct error *error) {
    if (!args_has(args, name)) {
        return true;
    }
    return error_set(error, ERROR_BAD_USAGE, "--%s is only for %s, which %s is not", name, owner,
                     args->operands[0]);
}

static bool open_file(struct job *job, const struct args *args, const struct loader *loader,
                      struct error *error) {
    if (!refuse_option(args, "world", "a stored run", error) ||
        !refuse_option(args, "episode", "a stored run", error)) {
        return false;
    }
    job->request.source_path = args->operands[0];
    if (isnan(job->request.seconds)) {
        job->request.seconds = MODEL_SECONDS;
    }
    buf_puts(&job->title, args->operands[0]);
    return loader_read_file(loader, args->operands[0], &job->model, error);
}

static bool open_failure(struct job *job, const struct args *args, const struct loader *loader,
                         struct error *error) {
    if (!refuse_option(args, "keyframe", "a model file", error) ||
        !refuse_option(args, "faster", "a model file", error)) {
        return false;
    }
    if (!stored_failure_fetch(args, &job->failure, error)) {
        if (error->code == ERROR_NO_REPLAY) {
            struct error why = *error;
            return error_set(error, why.code,
                             "%s; give the model's file instead, or use simhealth.fix in Python "
                             "with your controller. To store the states of a flag that only "
                             "warns, escalate it, as 'simhealth help fix.md' shows",
                             why.message);
        }
        return error_context(error, "%s is not a model file, so it was taken for a run",
                             args->operands[0]);
    }
    const cJSON *incident = job->failure.incident;
    buf_printf(&job->title, "Run %s, world %.0f, episode %.0f", view_text(incident, "run"),
               json_get_number(incident, "world"), json_get_number(incident, "episode"));
    job->replay = playback_load(loader, &job->failure.files, &job->model, error);
    job->request.replay = job->replay;
    return job->replay != NULL;
}

/* Ctrl-C ends the search as the budget does, so that the best attempt is still printed. */
static bool show_progress(void *context, const char *text, struct error *error) {
    (void)context;
    if (interrupt_pending()) {
        return error_set(error, ERROR_TIMED_OUT, "interrupted");
    }
    print_progress("%s", text);
    return true;
}

static bool open_job(struct job *job, const struct args *args, const struct loader *loader,
                     struct error *error) {
    job->request = (struct remedy_request){
        .model = &job->model,
        .out_path = args_text(args, "out"),
        .seconds = args_number(args, "seconds"),
        .keyframe = args_text(args, "keyframe"),
        .profile = args_text(args, "profile"),
        .faster = args_has(args, "faster"),
        .budget_s = args_number(args, "budget"),
        .show_progress = show_progress,
    };
    if (!policy_file_read(args, &job->policy, &job->request.policy, error)) {
        return false;
    }
    if (is_model_file(args->operands[0])) {
        return open_file(job, args, loader, error);
    }
    return open_failure(job, args, loader, error);
}

static bool print_report(struct job *job, const struct args *args, struct buf *report,
                         struct error *error) {
    if (args_has(args, "json")) {
        print_json(report);
        return true;
    }
    cJSON *tree = json_parse(buf_text(report), report->size, error);
    if (!tree) {
        return false;
    }
    fix_print(buf_text(&job->title), tree, job->request.out_path);
    cJSON_Delete(tree);
    return true;
}

static int find_and_print(struct job *job, const struct args *args) {
    struct remedy remedy = {0};
    struct error error;
    interrupt_defer();
    bool ok = remedy_find(&job->request, &remedy, &error);
    if (remedy.report.size > 0 && !print_report(job, args, &remedy.report, &error)) {
        ok = false;
    }
    int status = remedy.succeeded ? EXIT_DONE : EXIT_UNHEALTHY;
    remedy_free(&remedy);
    return ok ? status : print_error(&error);
}

int fix_main(const struct args *args, const struct loader *loader) {
    struct job job = {0};
    struct error error;
    int status;
    if (open_job(&job, args, loader, &error)) {
        status = find_and_print(&job, args);
    } else {
        status = print_error(&error);
    }
    replay_free(job.replay);
    stored_failure_free(&job.failure);
    loaded_model_free(&job.model);
    buf_free(&job.policy);
    buf_free(&job.title);
    return status;
}
