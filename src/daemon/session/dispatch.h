/*
 * What each message from a sender does to its connection and its run. Loop thread only. Where one
 * of these returns false, the caller refuses the connection with `error`.
 */
#pragma once

#include "daemon/net/connection.h"

/*
 * Acts on the whole messages in `input`, and leaves the rest there. Sets `stalled` if it had to
 * stop before the last.
 */
bool session_read(struct connection *connection, struct wire_input *input,
                  const struct slice *slice, struct error *error);
/* Replies with `type` and the run's seq, once that is durable. */
void session_acknowledge(struct connection *connection, struct live_run *run, const char *type);

/* Opens or resumes a run. The reply may come later, from a job, which copies what it needs. */
bool session_open(struct connection *connection, const struct wire_open *open, struct error *error);
/* Replies, perhaps later, with a world of `run`, or of the connection's own if that is NULL. */
bool session_health(struct connection *connection, const char *run, uint32_t world,
                    struct error *error);
