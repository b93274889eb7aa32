/* An operator's change to a run, on the writer thread. */
#pragma once

#include "store/sqlite_store.h"

/* In a transaction of its own. reader.h describes it, as a member of struct store_ops. */
bool change_run(struct sqlite_store *store, const struct run_row *run,
                const struct run_change *change, struct error *error);
