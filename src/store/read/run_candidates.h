/* Narrows a list of runs or groups to the runs that an index cannot rule out. */
#pragma once

#include "store/sqlite/db.h"

/*
 * The keys below `below`, largest first, of runs that pass one member of the filter: the one that
 * fewest do. Every run that matches is among them, and so is a run of every group that matches.
 */
struct rows run_candidates(struct db *db, const struct run_filter *filter, int64_t below);
/* Takes the next word off `*rest`, which may be NULL. False if there is none. */
bool search_next_word(const char **rest, const char *separators, struct cursor *word);
