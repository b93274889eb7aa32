/* The filter that the run list and comparisons share. */
#pragma once

#include "store/run.h"

/* The keys of the runs that match the query, newest first. `scratch` must outlive the rows. */
struct rows runs_select(struct db *db, const struct query *query, struct buf *scratch);
