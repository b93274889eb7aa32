#include "cli/commands/commands.h"
#include "cli/commands/run_filter.h"
#include "cli/net/endpoint.h"
#include "cli/output/cause_view.h"
#include "cli/output/view.h"

/* A run or a group that is missing has the same status, so only the message tells. */
static int explain_refusal(struct http *http, struct error *error) {
    if (http_was_not_found(http) && strstr(error->message, "there is no route")) {
        error_set(error, ERROR_REFUSED, "this daemon is too old to count causes; upgrade it");
    }
    return print_error(error);
}

static void print_none(const char *part) {
    print_line(STYLE_PLAIN, "No causes found.");
    if (part && !strpbrk(part, "*?[")) {
        print_note("--part is a glob for a whole name; try --part '*%s*'", part);
    }
}

static int list_causes(struct http *http, const struct args *args) {
    struct error error;
    list_filter_path(http, args, "causes");
    http_parameter(http, "part", args_text(args, "part"));
    http_parameter(http, "run", args_text(args, "run"));
    http_parameter(http, "group", args_text(args, "group"));
    cJSON *causes = http_get_list(http, "causes", list_rows_to_fetch(args), &error);
    if (!causes) {
        return explain_refusal(http, &error);
    }
    bool more = list_trim(args, causes);
    if (args_has(args, "json")) {
        print_json_list("causes", causes);
    } else if (causes->child) {
        cause_view_print(causes);
    } else {
        print_none(args_text(args, "part"));
    }
    if (more) {
        print_note("these are the worst %d; --all lists them all", cJSON_GetArraySize(causes));
    }
    cJSON_Delete(causes);
    return EXIT_DONE;
}

static const struct option cause_options[] = {
    {"part", OPTION_TEXT, "GLOB", .help = "only causes with a part or body that matches this"},
    {"run", OPTION_TEXT, "RUN", .help = "only this run: an id, or a name for its newest"},
    {"group", OPTION_TEXT, "GROUP", .help = "only this group's runs: likewise"},
    {0},
};

const struct command causes_command = {
    .name = "causes",
    .summary = "list what has failed or warned, across runs",
    .description = "Lists each flag with the pair or joint that raised it, over all the runs that "
                   "the filters match. Those that failed the most episodes come first. --flag "
                   "picks the causes too.",
    .example = "simhealth causes --part '*left*finger*'\n"
               "simhealth causes --flag CREEP --name grasp --since 2025-06-01",
    .options = {cause_options, run_filter_options, list_filter_options, list_size_options,
                endpoint_options},
    .query = list_causes,
};
