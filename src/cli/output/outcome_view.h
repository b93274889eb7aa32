/* Outcomes as text for people. What view.h says of views holds here. */
#pragma once

#include "base/json.h"

/* One episode's `outcome`, in a line; nothing if it is empty or NULL. */
void outcome_view_print(const cJSON *outcome);
/* The daemon's comparison of flagged with clean episodes, and its word on their trend. */
void outcome_view_print_comparison(const cJSON *answer);
