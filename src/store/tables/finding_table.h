/* The findings of each run, in the order in which they came. Errors go into the `db`. */
#pragma once

#include "health/findings.h"
#include "store/sqlite/db.h"

/* The caller frees the list with findings_free. */
struct findings findings_load(struct db *db, int64_t run);
/* Stores it, unless findings_admit says otherwise. So a finding may safely be sent again. */
void finding_save(struct db *db, int64_t run, const struct finding *finding);
