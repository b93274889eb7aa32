#include "cli/commands/run_filter.h"

const struct option run_filter_options[] = {
    {"name", OPTION_TEXT, "NAME", .help = "only those of this name"},
    {"host", OPTION_TEXT, "HOST", .help = "in a fleet, only those of this host"},
    {"tag", OPTION_PAIR, "KEY=VALUE", .help = "only those with this tag", .repeats = true},
    {0},
};

void run_filter_parameters(struct http *http, const struct args *args) {
    http_parameter(http, "name", args_text(args, "name"));
    http_parameter(http, "host", args_text(args, "host"));
    const char *pair = NULL;
    for (size_t i = 0; (pair = args_text_at(args, "tag", i)); i++) {
        http_tag_parameter(http, pair);
    }
}

const struct option list_filter_options[] = {
    {"flag", OPTION_TEXT, "FLAG", .help = "only those that have seen this flag, such as PEN_FAIL"},
    {"worst-status", OPTION_CHOICE, "UNKNOWN|OK|DEGRADED|INVALID",
     .help = "only those whose worst episode reads so"},
    {"state", OPTION_CHOICE, "live|stale|disconnected|closed", .help = "only those in this state"},
    {"since", OPTION_TEXT, "TIME", .help = "only those opened from this date or RFC 3339 time on"},
    {"until", OPTION_TEXT, "TIME", .help = "only those opened before it"},
    {"search", OPTION_TEXT, "TEXT",
     .help = "only those with this in their id, name, engine or tags"},
    {0},
};

const struct option group_filter_options[] = {
    {"group", OPTION_TEXT, "GROUP",
     .help = "only those in this group: an id, or a name for its newest"},
    {0},
};

void list_filter_path(struct http *http, const struct args *args, const char *plural) {
    static const char *const filters[] = {"flag", "state", "since", "until", "search"};
    http_path(http, "/v1/%s", plural);
    for (size_t i = 0; i < COUNT_OF(filters); i++) {
        http_parameter(http, filters[i], args_text(args, filters[i]));
    }
    http_parameter(http, "worst_status", args_text(args, "worst-status"));
    run_filter_parameters(http, args);
}

const struct option list_size_options[] = {
    {"limit", OPTION_INTEGER, "N", .help = "list at most this many", .fallback = "100", .min = 1,
     .max = INT32_MAX},
    {"all", OPTION_FLAG, .help = "list them all"},
    {0},
};

uint64_t list_rows_to_fetch(const struct args *args) {
    return args_has(args, "all") ? HTTP_NO_LIMIT : (uint64_t)args_integer(args, "limit") + 1;
}

bool list_trim(const struct args *args, cJSON *rows) {
    int limit = (int)args_integer(args, "limit");
    bool more = !args_has(args, "all") && cJSON_GetArraySize(rows) > limit;
    if (more) {
        cJSON_DeleteItemFromArray(rows, limit);
    }
    return more;
}
