/* Worlds (docs/world.md) as text for people, whether they were judged here or by the daemon. */
#pragma once

#include "base/json.h"
#include "cli/output/table.h"
#include "health/flag.h"

/* The string at `key`, or "-". */
const char *view_text(const cJSON *object, const char *key);
/* "s" unless `count` is 1. */
const char *view_plural(double count);
/* Cells for a status, a list of flags, and an object's `a` and `b`. Each may be absent. */
void view_status_cell(struct grid *grid, const char *status);
void view_flags_cell(struct grid *grid, const cJSON *flags);
void view_pair_cell(struct grid *grid, const cJSON *object);

/* A cell for the wall time at `key`, to the second. */
void view_time_cell(struct grid *grid, const cJSON *object, const char *key);

/* One World in full: what it has seen, its clocks, its fits and its failure. */
void world_view_print(const cJSON *world);
/* Its problem, the advice and the accepting override, if it failed. */
void world_view_print_remedy(const cJSON *world);
/* Each of its fits' lean, in words. */
void world_view_print_fits(const cJSON *world);

/* A line such as "9 worlds: 1 INVALID, 8 OK". */
void worlds_view_print_counts(const char *noun, const double counts[STATUS_COUNT]);
/*
 * An array of Worlds: a table of the worst, or of `all`, then the fits of the world that leans most
 * and each kind of failure once. A single World is printed in full. `counts` are those of the whole
 * run, by status, or NULL if the array holds it all.
 */
void worlds_view_print(const cJSON *worlds, const double counts[STATUS_COUNT], bool all);
