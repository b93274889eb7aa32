/*
 * Sends a store's history to the fleet, on a thread of its own. It only reads the store, and never
 * while it waits for the network, so nothing that happens to the fleet can hold up ingest.
 * docs/operating/shipping.md describes it for operators.
 */
#pragma once

#include "store/shipping.h"

/* What it points to must outlive the shipper. */
struct ship_options {
    struct store *store; /* opened with `ships` */
    const char *uri;
    const char *name;  /* of this host, or NULL for its hostname */
    bool as_new;       /* a copy of a store goes on as a new one, instead of being refused */
    int64_t rate_hz;   /* of batches, once it has caught up */
    int64_t timeout_s; /* for a server that does not answer */
    void *context;
    void (*log)(void *context, bool is_warning, const char *line); /* on the shipper's thread */
};

struct shipper;

/* Refuses (ERROR_BAD_CONFIG) what a host may not be called. */
bool ship_check_name(const char *name, struct error *error);
/* It does not wait for the fleet. NULL if there is no memory or thread for it. */
struct shipper *shipper_start(const struct ship_options *options, struct error *error);
/* Any thread may call it, and it does not block. */
struct shipping_status shipper_status(struct shipper *shipper);
/* Ships what is left, for a few seconds at most, and frees it. NULL is allowed. */
void shipper_stop(struct shipper *shipper);
