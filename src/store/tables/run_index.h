/*
 * The index of runs, which lets lists, searches and counts cost the same however many runs there
 * are. Its tables all begin with `run_index_`, and triggers keep them. It holds nothing of its own,
 * so it is no migration: a store that lacks it, as a repaired one does, gets it when it is opened.
 */
#pragma once

#include "store/sqlite/db.h"

/* A facet is something that is true of a run just now. Those below 32 are the flags it has seen. */
#define FACET_OF_WORST_STATUS(status) (32 + (status))
#define FACET_OF_STATE(state) (36 + (state))
/* Text is indexed by each three characters in a row, so a shorter search must read every run. */
#define RUN_INDEX_SHORTEST_SEARCH 3

/* Builds the index if it is missing, and commits. That takes some seconds for 100,000 runs. */
bool run_index_ensure(struct db *db, struct error *error);
