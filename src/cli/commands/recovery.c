/* verify, repair and compact: the commands that work on a store's file, with no daemon. */
#include "store/recovery.h"
#include "cli/commands/commands.h"
#include "cli/commands/new_store.h"
#include "cli/interrupt.h"
#include "cli/output/print.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

static size_t problem_count(const struct store_report *report) {
    return report->problems.size / sizeof(struct store_problem);
}

static const struct store_problem *problem_at(const struct store_report *report, size_t index) {
    return (const struct store_problem *)report->problems.data + index;
}

static void put_problems(struct buf *out, const char *key, const struct store_report *report) {
    json_begin_array(out, key);
    for (size_t i = 0; i < problem_count(report); i++) {
        const struct store_problem *problem = problem_at(report, i);
        json_begin_object(out, NULL);
        json_put_string(out, "run", *problem->run ? problem->run : NULL);
        json_put_string(out, "what", problem->what);
        json_end_object(out);
    }
    json_end_array(out);
}

static void print_problems(const struct store_report *report) {
    for (size_t i = 0; i < problem_count(report); i++) {
        const struct store_problem *problem = problem_at(report, i);
        if (*problem->run) {
            print_wrapped("  - ", "run %s: %s", problem->run, problem->what);
        } else {
            print_wrapped("  - ", "%s", problem->what);
        }
    }
}

static struct buf begin_json(const char *path, const struct store_report *report) {
    struct buf out = {0};
    json_begin_object(&out, NULL);
    json_put_string(&out, "path", path);
    json_put_integer(&out, "size_bytes", (int64_t)report->size_bytes);
    json_put_integer(&out, "runs", (int64_t)report->runs);
    json_put_integer(&out, "episodes", (int64_t)report->episodes);
    return out;
}

static void end_json(struct buf *out) {
    json_end_object(out);
    print_json(out);
}

static void print_contents(const struct store_report *report) {
    print_line(STYLE_PLAIN, "%" PRIu64 " run%s and %" PRIu64 " episode%s, in %.1f MB", report->runs,
               report->runs == 1 ? "" : "s", report->episodes, report->episodes == 1 ? "" : "s",
               (double)report->size_bytes / 1e6);
}

static int fail(const struct args *args, struct store_report *report, struct error *error) {
    buf_free(&report->problems);
    bool is_damaged = error->code == ERROR_CORRUPT;
    if (is_damaged && args->command == &compact_command) {
        error_set(error, ERROR_CORRUPT, "it is damaged (%s); use simhealth repair", error->message);
    }
    error_context(error, "cannot %s %s", args->command->name, args->operands[0]);
    int status = print_error(error);
    return is_damaged ? EXIT_UNHEALTHY : status;
}

static int verify(const struct args *args) {
    const char *path = args->operands[0];
    struct store_report report;
    new_store_watch(&report, "Checking");
    struct error error;
    if (!store_verify(path, &report, &error)) {
        return fail(args, &report, &error);
    }
    bool is_sound = problem_count(&report) == 0;
    if (args_has(args, "json")) {
        struct buf out = begin_json(path, &report);
        json_put_bool(&out, "sound", is_sound);
        put_problems(&out, "problems", &report);
        end_json(&out);
    } else if (is_sound) {
        print_part(STYLE_GOOD, "%s is sound: ", path);
        print_contents(&report);
    } else {
        print_line(STYLE_BAD, "%s is damaged:", path);
        print_problems(&report);
        print_line(STYLE_PLAIN, "To save all that can be read: simhealth repair %s", path);
    }
    buf_free(&report.problems);
    return is_sound ? EXIT_DONE : EXIT_UNHEALTHY;
}

/* Replaces *out with the path that was given, as OUT or as --out, and checks it. */
static bool choose_out(const struct args *args, const char **out, struct error *error) {
    if (args->operands[1] && args_has(args, "out")) {
        return error_set(error, ERROR_BAD_USAGE, "give OUT or --out, not both");
    }
    if (args->operands[1]) {
        *out = args->operands[1];
    } else if (args_has(args, "out")) {
        *out = args_text(args, "out");
    }
    if (!*out) {
        return true;
    }
    struct stat source;
    struct stat target;
    if (stat(args->operands[0], &source) == 0 && stat(*out, &target) == 0 &&
        source.st_dev == target.st_dev && source.st_ino == target.st_ino) {
        return error_set(error, ERROR_BAD_USAGE, "%s is the store itself; name a new file", *out);
    }
    return new_store_check_path(*out, args_has(args, "force"), error);
}

static int repair(const struct args *args) {
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%s.repaired", args->operands[0]);
    const char *path = beside;
    struct store_report report;
    new_store_watch(&report, "Opening");
    struct error error;
    interrupt_defer();
    if (!choose_out(args, &path, &error) ||
        !store_repair(args->operands[0], path, &report, &error)) {
        return fail(args, &report, &error);
    }
    if (args_has(args, "json")) {
        struct buf out = begin_json(path, &report);
        put_problems(&out, "lost", &report);
        end_json(&out);
    } else {
        print_part(STYLE_PLAIN, "Wrote %s: ", path);
        print_contents(&report);
        if (problem_count(&report)) {
            print_line(STYLE_WARN, "Lost:");
            print_problems(&report);
        } else {
            print_line(STYLE_GOOD, "Nothing was lost.");
        }
    }
    buf_free(&report.problems);
    return EXIT_DONE;
}

static int compact(const struct args *args) {
    const char *path = NULL;
    struct store_report report;
    new_store_watch(&report, "Opening");
    struct error error;
    interrupt_defer();
    if (!choose_out(args, &path, &error) ||
        !store_compact(args->operands[0], path, &report, &error)) {
        if (error.code == ERROR_STORE_FAILING && !path) {
            error_set(&error, error.code, "%s; --out can write to another disk", error.message);
        }
        return fail(args, &report, &error);
    }
    path = path ? path : args->operands[0];
    if (args_has(args, "json")) {
        struct buf out = begin_json(path, &report);
        json_put_integer(&out, "size_before_bytes", (int64_t)report.size_before_bytes);
        end_json(&out);
    } else {
        print_part(STYLE_PLAIN,
                   "Compacted %.1f MB into %s: ", (double)report.size_before_bytes / 1e6, path);
        print_contents(&report);
    }
    buf_free(&report.problems);
    return EXIT_DONE;
}

static const struct option out_options[] = {
    {"out", OPTION_PATH, "FILE", .help = "another way to give OUT"},
    {"force", OPTION_FLAG, .help = "replace OUT if it exists"},
    {0},
};

const struct command verify_command = {
    .name = "verify",
    .operands = {"FILE"},
    .summary = "check a store's file for damage",
    .description = "Reads every page of a store or a backup, decodes all that it holds, and lists "
                   "what is wrong. It changes nothing, and the daemon may be running. It exits 1 "
                   "if the store is damaged.",
    .example = "simhealth verify simhealth.db",
    .run = verify,
};

const struct command repair_command = {
    .name = "repair",
    .operands = {"FILE", "[OUT]"},
    .summary = "write a new store from all that can be read",
    .description = "Writes all that can still be read of a damaged store to OUT, or else to "
                   "FILE.repaired, and lists what was lost. FILE is not changed. Stop the daemon "
                   "first, and afterwards put the new store in the old one's place.",
    .example = "simhealth repair simhealth.db repaired.db",
    .options = {out_options},
    .run = repair,
};

const struct command compact_command = {
    .name = "compact",
    .operands = {"FILE", "[OUT]"},
    .summary = "give a store's unused space back to the disk",
    .description = "Writes a store again without its free pages, in place or to OUT. Stop the "
                   "daemon first. The disk needs room for what is in use. It exits 1, and changes "
                   "nothing, if the store is damaged.",
    .example = "simhealth compact simhealth.db",
    .options = {out_options},
    .run = compact,
};
