/*
 * Bringing a file up to the latest schema, before other threads use the store. The schema's version
 * is the number of migrations applied. Progress goes to `options->warn`.
 */
#pragma once

#include "store/sqlite_store.h"

/* The SQL of migrations/, in order. The build generates them. */
extern const char *const migrations[];
extern const int migration_count;

/*
 * Applies those of `steps` that the file lacks, in one transaction unless there are more old rows
 * to convert than one batch takes. After a failure or a kill, the next call goes on from the last
 * batch.
 */
bool migrate(struct db *db, const char *const *steps, int count,
             const struct store_options *options, struct error *error);
/*
 * The part of migration 0002 that SQL cannot do, or nothing if it is done. It starts and ends
 * within the caller's transaction, which it commits and begins again between batches.
 */
void convert_episodes(struct db *db, const struct store_options *options);
/* The same, for the counts of episodes that retention goes by. It needs the latest schema. */
void convert_samples(struct db *db, const struct store_options *options);
/* Counts them again from the rows, in the caller's transaction, after some have been lost. */
void samples_recount(struct db *db);
/* The part of migration 0003 that SQL cannot do. Call it once, in that step's transaction. */
void convert_tallies(struct db *db);
