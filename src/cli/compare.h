/* A metric's cells by one or two tags, as the daemon gives them, and their printed forms. */
#pragma once

#include "base/json.h"

struct comparison {
    const char *metric;
    const char *row_key;
    const char *col_key; /* or NULL */
    /* With a baseline, each cell also has `baseline` (that cell's worst, or null) and `regressed`.
     */
    const char *baseline; /* TAG=VALUE, or NULL */
    double tolerance;
    cJSON *answer;
    int regressions;
};

/* NULL if there is none. `col` is NULL in a comparison without columns. */
const cJSON *compare_find_cell(const struct comparison *comparison, const char *row,
                               const char *col);

void compare_print_table(const struct comparison *comparison);
void compare_print_markdown(const struct comparison *comparison);
void compare_print_csv(const struct comparison *comparison);
