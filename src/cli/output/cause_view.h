/* Causes, as /v1/causes gives them. What view.h says of views holds here. */
#pragma once

#include "base/json.h"

/* A row for each, with the arguments that show its example. */
void cause_view_print(const cJSON *causes);
/* Those that failed episodes, if any of them would be missing from a table of pairs. */
void cause_view_print_unpaired(const cJSON *causes);
