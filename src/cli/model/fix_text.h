/* Prints the report of `simhealth fix` for people, on the main thread. */
#pragma once

#include "base/json.h"

/* `out_path` is the file that was asked for, or NULL. */
void fix_print(const char *title, const cJSON *report, const char *out_path);
