/* Prints how a model run went, and chooses its exit status. */
#include "cli/model/stepping.h"

#include "cli/output/manual_view.h"
#include "cli/output/view.h"
#include "cli/output/world_view.h"

static void print_findings(const struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        print_newline();
        print_line(STYLE_WARN, "Finding %s:", findings->items[i].code);
        print_wrapped("  ", "%s", findings->items[i].message);
    }
}

static void print_pointer(const struct model_run *run) {
    struct topics topics = {0};
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, run->world_list) {
        manual_view_gather(&topics, json_get(world, "seen_flags"), NULL);
    }
    for (size_t i = 0; i < run->findings.count; i++) {
        topics_add(&topics, run->findings.items[i].code);
    }
    manual_view_print_pointer(topics);
}

static double total_of(const cJSON *worlds, const char *key) {
    double total = 0;
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, worlds) {
        total += json_get_number(world, key);
    }
    return total;
}

static void put_shell_word(struct buf *out, const char *word) {
    bool is_plain = !word[strcspn(word, " \t\n!\"#$&'()*;<>?[\\]^`{|}~")];
    buf_puts(out, is_plain ? " " : " '");
    for (; *word; word++) {
        if (*word == '\'') {
            buf_puts(out, "'\\'");
        }
        buf_put(out, word, 1);
    }
    buf_puts(out, is_plain ? "" : "'");
}

/* Advice is a guess from a table, so it ends with the command that tries it. */
static void print_fix_command(const struct stepping *stepping) {
    static const char *const shared[] = {"seconds", "keyframe", "profile", "policy"};
    const struct args *args = stepping->args;
    bool has_advice = false;
    const cJSON *world = NULL;
    cJSON_ArrayForEach(world, stepping->run.world_list) {
        has_advice |= cJSON_GetArraySize(json_get(world, "advice")) > 0;
    }
    /* It would not meet the same noise. */
    if (!has_advice || args_number(args, "noise") > 0) {
        return;
    }
    struct buf words = {0};
    put_shell_word(&words, args->operands[0]);
    for (size_t i = 0; i < COUNT_OF(shared); i++) {
        if (args_has(args, shared[i])) {
            buf_printf(&words, " --%s", shared[i]);
            put_shell_word(&words, args_text(args, shared[i]));
        }
    }
    print_newline();
    print_line(STYLE_PLAIN, "Try remedies: simhealth fix%s", buf_text(&words));
    buf_free(&words);
}

static void report_text(const struct stepping *stepping, enum status status, const char *run_id) {
    const struct model_run *run = &stepping->run;
    print_part(STYLE_BOLD, "%s: ", stepping->args->operands[0]);
    world_view_print_worst(model_run_worst(run, "worst_status"), status,
                           total_of(run->world_list, "warned_checks"),
                           total_of(run->world_list, "frames"));
    if (run->findings.count > 0) {
        print_part(STYLE_WARN, ", with %zu finding%s", run->findings.count,
                   view_plural((double)run->findings.count));
    }
    print_newline();
    print_line(STYLE_DIM, "%s, %g ms steps, %s profile", stepping->loader->engine->name,
               1e3 * run->dt_s, run->profile);
    print_newline();
    worlds_view_print(run->world_list, NULL, args_has(stepping->args, "all"));
    print_findings(&run->findings);
    print_pointer(run);
    print_fix_command(stepping);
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

int stepping_report(const struct stepping *stepping, const char *run_id) {
    const struct model_run *run = &stepping->run;
    const struct args *args = stepping->args;
    enum status status = model_run_worst(run, "status");
    if (args_has(args, "json")) {
        struct buf out = {0};
        model_run_put_json(&out, run, run_id);
        print_json(&out);
    } else {
        report_text(stepping, status, run_id);
    }
    if (status == STATUS_INVALID) {
        return EXIT_UNHEALTHY;
    }
    if (fails_on(args, "degraded") && model_run_worst(run, "worst_status") == STATUS_DEGRADED) {
        print_note("--fail-on degraded: a world was DEGRADED during the run");
        return EXIT_UNHEALTHY;
    }
    if (fails_on(args, "findings") && run->findings.count > 0) {
        print_note("--fail-on findings: the model has %zu", run->findings.count);
        return EXIT_UNHEALTHY;
    }
    return EXIT_DONE;
}
