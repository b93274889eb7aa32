/*
 * A fleet's history in PostgreSQL, as a store that the HTTP side can serve: the second
 * implementation of store/reader.h. It keeps nothing between snapshots, so any number of these may
 * show one database. Any thread may call these.
 */
#pragma once

#include "store/reader.h"

struct fleet_store_options {
    const char *uri; /* it must outlive the store */
    void *context;
    /* On the store's own thread, when reads stop or start working. `error` is NULL if they work. */
    void (*health_changed)(void *context, const struct error *error);
};

/* It opens even if the database is down, and connects when it can. Reads fail until then. */
struct store *fleet_store_open(const struct fleet_store_options *options, struct error *error);
/*
 * Has `wake` called on the store's own thread, soon after new events are committed and when reads
 * stop working. It must not use the store. Once this returns, an earlier one is not called again.
 */
void fleet_store_follow(struct store *store, void (*wake)(void *context), void *context);
/* No other thread may still use the store. */
void fleet_store_close(struct store *store);
