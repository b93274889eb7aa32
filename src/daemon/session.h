/* What each message does. */
#pragma once

#include "daemon/connection.h"

/*
 * Acts on the whole messages in `input`, and sets `stalled` if it had to stop before the last.
 * False if one is refused.
 */
bool session_read(struct connection *connection, struct wire_input *input, struct error *error);
/* Replies with `type` and the run's seq, once that is durable. */
void session_acknowledge(struct connection *connection, struct live_run *run, const char *type);

/* Each of these may leave the connection `working`, and resume it when the store has answered. */
bool session_open(struct connection *connection, const struct wire_open *open, struct error *error);
bool session_health(struct connection *connection, const char *run, uint32_t world,
                    struct error *error);
