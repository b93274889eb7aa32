/* The memory that connections and their runs may hold, all together. */
#pragma once

#include "daemon/connection.h"

/* Brings the total up to date with what this connection holds now. */
void budget_charge(struct connection *connection);
/* The same, and while the total is past the budget, refuses whoever holds the most. */
void budget_enforce(struct connection *connection);
/* Whether there is room for one more run. Some is kept for those already open to grow. */
bool budget_admit(const struct live_run *run, struct error *error);
