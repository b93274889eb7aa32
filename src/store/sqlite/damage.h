/*
 * The damage that the daemon has met: a note for each run, and one for what is no known run's. An
 * error is damage if trying again cannot help. Damage that only a query met is just noted. Where
 * the writer or a resume meets it, the run is also set aside: nothing more is written for it, or
 * pruned from it. Notes are kept in the table `damage`; a restart gives a run another try.
 *
 * Any thread may call these, without the store's mutex, unless a comment says otherwise.
 */
#pragma once

#include "store/sqlite_store.h"

/* Whether an error from reading or writing the store comes from what the file holds. */
bool error_is_damage(const struct error *error);

/* `key` is 0 if the run is not known, and `id` NULL for that and for a deleted run. */
void damage_note(struct sqlite_store *store, int64_t key, const char *id,
                 const struct error *cause);
/* Notes it, and refuses the run's sender. `cause` becomes what that sender is told. */
void damage_set_aside(struct sqlite_store *store, int64_t key, const char *id, struct error *cause);
/* False if the run has no note. */
bool damage_find(struct sqlite_store *store, int64_t key, struct damage_row *out);
bool damage_is_set_aside(struct sqlite_store *store, int64_t key);
/* Drops the note of a run that is deleted. 0 drops only the one that is no run's. */
void damage_forget(struct sqlite_store *store, int64_t key);

/* Before the writer starts. */
void damage_load(struct sqlite_store *store);
/* On the writer thread, between transactions. It does nothing unless the notes have changed. */
void damage_save(struct sqlite_store *store);

/* reader.h describes these, as members of struct store_ops. */
struct buf damage_list(struct store *interface);
bool damage_excuse(struct snapshot *snapshot, const struct run_row *run, struct damage_row *out);
