/* The table `epochs`, which store/shipping.h describes. Errors go into the `db`. */
#pragma once

#include "store/shipping.h"
#include "store/sqlite/db.h"

/* Before anything else is written at a start. It does nothing if the store has never shipped. */
void epoch_begin(struct db *db, bool will_ship);
void epoch_renumber(struct db *db, int64_t epoch);
struct store_moment epoch_moment(struct db *db);
/* As shipping_has_passed. */
bool epoch_has_passed(struct db *db, int64_t epoch, struct store_moment moment);
