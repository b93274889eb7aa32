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

/* Cells come row by row, and a row is known by its first cell. Each gives NULL for none. */
cJSON *compare_first_row(const struct comparison *comparison);
cJSON *compare_next_row(const cJSON *row);
/* `row` may be NULL. `col` is NULL in a comparison without columns. */
const cJSON *compare_cell_in_row(const cJSON *row, const char *col);

void compare_print_table(const struct comparison *comparison);
void compare_print_markdown(const struct comparison *comparison);
void compare_print_csv(const struct comparison *comparison);
