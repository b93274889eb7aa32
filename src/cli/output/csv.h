/*
 * CSV on standard output, in which no user's text can become a spreadsheet formula. As in print.h,
 * it is for the main thread, and print_end reports a failure.
 */
#pragma once

#include "base/json.h"

/* Each adds a field to `row`, which starts as {0}. NULL and NaN are empty fields. */
void csv_text(struct buf *row, const char *text);
void csv_number(struct buf *row, double value);
/* A string, number or boolean; an array of strings is parted by spaces. */
void csv_value(struct buf *row, const cJSON *value);
/* Prints a row of one field or more, and leaves it as {0}. */
void csv_print(struct buf *row);
