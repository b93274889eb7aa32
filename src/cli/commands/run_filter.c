#include "cli/commands/run_filter.h"

const struct option run_filter_options[] = {
    {"name", OPTION_TEXT, "NAME", .help = "only those of this name"},
    {"tag", OPTION_PAIR, "KEY=VALUE", .help = "only those with this tag", .repeats = true},
    {0},
};

void run_filter_parameters(struct http *http, const struct args *args) {
    http_parameter(http, "name", args_text(args, "name"));
    const char *pair = NULL;
    for (size_t i = 0; (pair = args_text_at(args, "tag", i)); i++) {
        http_tag_parameter(http, pair);
    }
}
