/*
 * The two halves of a repair, which work on the new file's connection and report errors there.
 * Both add to the temporary table `losses`: (table, first run, last run, rows). Its runs are keys,
 * and NULL for what is no run's. Its rows are NULL where those runs only may have lost some.
 */
#pragma once

#include "store/recovery/schema.h"

/*
 * Gives the empty `db` the file's schema, and each row that can still be read, sound or not. What
 * the indexes of `runs` say goes into the temporary table `indexed`: (index, value, run).
 */
void salvage_rows(struct raw_file *file, struct db *db);
/* Makes the tables of the latest schema agree again, from the sound rows that are left. */
void rebuild_store(const struct schema *schema, struct db *db);
/* Part of that: makes up the run's totals and tallies where they are lost. */
void rebuild_run(struct db *db, int64_t key);
