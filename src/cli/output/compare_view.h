/*
 * A metric by one or two tags, as /v1/compare gives it, and its printed forms. What view.h says of
 * views holds here.
 */
#pragma once

#include "base/json.h"

/* Borrows its text. Whoever fetched `answer` frees it. */
struct comparison {
    const char *metric; /* one of the choices of --metric */
    const char *row_key;
    const char *col_key; /* or NULL */
    /* TAG=VALUE, or NULL. With one, each cell also has `baseline` and `regressed`. */
    const char *baseline;
    double tolerance;
    cJSON *answer;
    int regressions;
    int passed_with_failures; /* cells with failed worlds whose baselines have none */
};

/* The answer's cells come row by row, so a row is known by its first cell. NULL if it has none. */
cJSON *compare_first_row(const struct comparison *comparison);
/* The cell of `row` in column `col`, which is NULL without columns. NULL if either is missing. */
const cJSON *compare_cell_in_row(const cJSON *row, const char *col);

/* With aligned columns, a caption and legends, in the units that people use. */
void compare_print_table(const struct comparison *comparison);
/* The same, for a pull request or a report. */
void compare_print_markdown(const struct comparison *comparison);
/* A row for each cell, in the metric's SI unit. */
void compare_print_csv(const struct comparison *comparison);
