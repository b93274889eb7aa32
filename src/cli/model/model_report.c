/* Prints how a model run went, and chooses its exit status. */
#include "cli/model/model_run.h"

#include "cli/output/world_view.h"

#include <assert.h>

/* The worst that any world has under `key`. */
static enum status worst_of(const cJSON *worlds, const char *key) {
    enum status worst = STATUS_UNKNOWN;
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, worlds) {
        enum status status = STATUS_UNKNOWN;
        status_parse(view_text(world, key), &status);
        worst = larger(worst, status);
    }
    return worst;
}

static void report_json(const struct model_run *run, enum status status, const char *run_id) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "status", status_names[status]);
    if (run_id) {
        json_put_string(&out, "run", run_id);
    }
    json_put_tree(&out, "worlds", run->world_list);
    findings_put_json(&out, "findings", &run->findings);
    json_end_object(&out);
    print_json(&out);
}

static void print_findings(const struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        print_newline();
        print_line(STYLE_WARN, "Finding %s:", findings->items[i].code);
        print_wrapped("  ", "%s", findings->items[i].message);
    }
}

static void report_text(const struct model_run *run, enum status status, const char *run_id) {
    print_part(STYLE_BOLD, "%s: ", run->args->operands[0]);
    print_line(print_health_style(status_names[status]), "%s", status_names[status]);
    print_line(STYLE_DIM, "%s, %g ms steps, %s profile", mujoco_engine()->name,
               1e3 * run->model->opt.timestep, run->profile);
    print_newline();
    worlds_view_print(run->world_list, NULL, args_has(run->args, "all"));
    print_findings(&run->findings);
    if (run_id) {
        print_newline();
        print_line(STYLE_PLAIN, "Stored as run %s", run_id);
    }
}

static bool fails_on(const struct args *args, const char *word) {
    const char *given = NULL;
    for (size_t i = 0; (given = args_text_at(args, "fail-on", i)); i++) {
        if (strcmp(given, word) == 0) {
            return true;
        }
    }
    return false;
}

int model_run_report(const struct model_run *run, const char *run_id) {
    assert(run->world_list);
    const struct args *args = run->args;
    enum status status = worst_of(run->world_list, "status");
    if (args_has(args, "json")) {
        report_json(run, status, run_id);
    } else {
        report_text(run, status, run_id);
    }
    if (status == STATUS_INVALID) {
        return EXIT_UNHEALTHY;
    }
    if (fails_on(args, "degraded") &&
        worst_of(run->world_list, "worst_status") == STATUS_DEGRADED) {
        print_note("--fail-on degraded: a world was DEGRADED during the run");
        return EXIT_UNHEALTHY;
    }
    if (fails_on(args, "findings") && run->findings.count > 0) {
        print_note("--fail-on findings: the model has %zu", run->findings.count);
        return EXIT_UNHEALTHY;
    }
    return EXIT_DONE;
}
