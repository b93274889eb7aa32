/* The options by which commands choose their runs. For the main thread. */
#pragma once

#include "cli/net/http.h"

extern const struct option run_filter_options[];   /* --name, --host and --tag */
extern const struct option list_filter_options[];  /* the others that runs and groups share */
extern const struct option group_filter_options[]; /* --group */
extern const struct option list_size_options[];    /* --limit and --all */

/* Adds those of the first table that were given to the request that `http` is building. */
void run_filter_parameters(struct http *http, const struct args *args);
/* Begins the path of a list such as that of runs, with those of the first two tables. */
void list_filter_path(struct http *http, const struct args *args, const char *plural);

/* One row past --limit, which shows whether there are more. */
uint64_t list_rows_to_fetch(const struct args *args);
/* Removes that row, and returns whether there was one. */
bool list_trim(const struct args *args, cJSON *rows);
