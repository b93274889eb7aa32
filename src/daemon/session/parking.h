/*
 * Making room at the cost of silent senders. A parked run has left memory, and the store has it as
 * disconnected or closed, but its connection stays open. Its next message takes the run up again,
 * so the sender notices nothing. Loop thread only.
 */
#pragma once

#include "daemon/net/connection.h"

/* Parks the run that the connection owns, unless some of it is not yet durable. */
void parking_park(struct connection *connection);
/* Parks silent runs until no more than `bytes` of the memory budget are in use, if it can. */
void parking_free_memory(struct server *server, uint64_t bytes);
/* The connection that would give up its place to a new one, or NULL. */
struct connection *parking_find_most_silent(struct server *server);
/* Refuses that one, so that this surplus one stays. False if there is none. */
bool parking_take_place(struct connection *surplus);
/* Starts to take up the connection's parked run. It must not read on until it owns that again. */
bool parking_wake(struct connection *connection, struct error *error);
