/*
 * The writer thread, and what other threads ask of it. It takes turns at a batch, a request and a
 * step of upkeep, so that none waits long for another, and it makes every checkpoint.
 */
#pragma once

#include "store/sqlite_store.h"

/* The thread's body. It is given the sqlite_store, and returns once that is `stopping`. */
void *writer_main(void *context);

/* For any other thread. reader.h describes these, as members of struct store_ops. */
struct store_activity writer_activity(struct store *interface);
bool writer_change_run(struct store *interface, const struct run_row *run,
                       const struct run_change *change, struct error *error);
int writer_backup(struct store *interface, uint64_t *size, struct error *error);
void writer_refuse_requests(struct store *interface);
