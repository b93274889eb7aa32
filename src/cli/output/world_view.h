/*
 * Worlds (docs/world.md) as text for people, whether they were judged here or by the daemon. What
 * view.h says of views holds here.
 */
#pragma once

#include "cli/output/view.h"
#include "health/flag.h"

/* One World in full: what it has seen, its clocks, its fits and its failure. */
void world_view_print(const cJSON *world);
/* Its problem, the advice and the accepting override, if it failed. */
void world_view_print_remedy(const cJSON *world);
/* For each of its fits, how far the peg leans and why. */
void world_view_print_fits(const cJSON *world);

/* A line such as "9 worlds: 1 INVALID, 8 OK". */
void worlds_view_print_counts(const char *noun, const double counts[STATUS_COUNT]);
/*
 * An array of Worlds: a table of the worst, or of `all`, then the fits of the world that leans most
 * and each kind of failure once. A single World is printed in full. `counts` are those of the whole
 * run, by status, or NULL if the array holds it all.
 */
void worlds_view_print(const cJSON *worlds, const double counts[STATUS_COUNT], bool all);
/* Prints the part of a headline that says how bad it has been, and how often. Ends no line. */
void world_view_print_worst(enum status worst, enum status latest, double warned_checks,
                            double checks);
