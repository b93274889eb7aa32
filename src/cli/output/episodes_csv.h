/*
 * Episodes as CSV, for the main thread. The outcomes' names, which title the last columns, are
 * known only once every episode has been seen, so the rows wait in a temporary file until then.
 */
#pragma once

#include "base/json.h"

struct episodes_csv;

/* Borrows `runs`, the array of Runs whose episodes will be added. */
struct episodes_csv *episodes_csv_open(const cJSON *runs, struct error *error);
/* An http_visitor, with the CSV as its context. It passes over the episodes of other runs. */
void episodes_csv_add(void *context, const cJSON *episode);
/* Prints the titles and the rows, or reports an earlier failure. */
bool episodes_csv_print(struct episodes_csv *csv, struct error *error);
void episodes_csv_free(struct episodes_csv *csv);
