/*
 * One batch: read from one snapshot of the store, and then sent as one value of the type
 * shipped_batch in migrations/fleet/0002_shipping.sql.
 */
#pragma once

#include "fleet/ship/uplink.h"

/* While it is being written. Errors go into its snapshot. */
struct batch {
    struct uplink *uplink;
    const struct store_ops *ops;
    struct snapshot *snapshot;
    struct store_head head;
    struct buf *out;
    struct pg_list row;
    struct pg_list array; /* the one that a visitor adds to */
    size_t limit_bytes;   /* of `out`, for that array */
    struct buf run_keys;  /* by place */
    bool has_deletes;
    bool has_more; /* something was left out for lack of room */
};

/*
 * Sends a batch if there is news, or if a heartbeat is due. `*has_more` says that another should
 * follow at once. After a failure, close the uplink.
 */
bool batch_ship(struct uplink *uplink, int64_t lag_us, bool is_stopping, bool *has_more,
                struct error *error);

/* The rest is in run_rows.c. Whether the fleet should be sent the run's row again. */
bool run_has_news(const struct followed_run *followed, const struct run_row *run);
/* Adds it to the batch's array, with whichever of its details are due and have room. */
void run_put(struct batch *batch, struct followed_run *followed, const struct run_row *run);
