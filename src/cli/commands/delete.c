#include "cli/commands/commands.h"
#include "cli/net/endpoint.h"
#include "cli/net/http.h"
#include "cli/output/view.h"

static int delete_run(struct http *http, const struct args *args) {
    struct error error;
    http_run_path(http, args->operands[0], "%s", "");
    cJSON *answer = http_delete(http, &error);
    if (!answer) {
        return print_error(&error);
    }
    if (args_has(args, "json")) {
        print_json_tree(answer);
    } else {
        print_line(STYLE_PLAIN, "Deleted run %s", view_text(answer, "deleted"));
    }
    cJSON_Delete(answer);
    return EXIT_DONE;
}

const struct command delete_command = {
    .name = "delete",
    .operands = {"RUN"},
    .summary = "delete a run and all its history",
    .description = "Deletes a run with its episodes, events and replays, for good. A name stands "
                   "for its newest run only. A run that is still connected is refused.",
    .example = "simhealth delete grasp-7",
    .options = {endpoint_options},
    .query = delete_run,
};
