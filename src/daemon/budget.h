/* The memory that connections and their runs may hold, all together. */
#pragma once

#include "daemon/connection.h"

/* Brings the total up to date with what this connection holds now. */
void budget_charge(struct connection *connection);
/* The same, and while the total is past the budget, refuses whoever holds the most. */
void budget_enforce(struct connection *connection);
/* Whether there is room for the run. One that is just starting must leave some for the others. */
bool budget_admit(const struct live_run *run, struct error *error);
