/* An explanation as text for a terminal, on standard output. Call these from the main thread. */
#pragma once

#include "inspect/explain/explain.h"

/* `start` says where the state came from, such as "keyframe home". */
void explanation_print(const struct explanation *explanation, const char *start);
/* The bands and the distance on a line, nearly to scale. */
void explanation_print_ruler(const struct bands *bands, double distance_m);
