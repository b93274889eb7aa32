/*
 * Keeps all connections and their runs, together, within the setting max-memory. Each connection is
 * charged for its buffers and for the run that it owns. Loop thread only.
 */
#pragma once

#include "daemon/net/connection.h"

/* Brings the total up to date with what this connection holds now. */
void budget_charge(struct connection *connection);
/* The same, and while the total is past the budget, refuses whoever holds the most. */
void budget_enforce(struct connection *connection);
/* ERROR_MEMORY_LIMIT if the run has no room. A new run must leave an eighth free for the others. */
bool budget_admit(const struct live_run *run, struct error *error);
