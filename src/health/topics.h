/*
 * The flags and findings that a message speaks of, and the command that prints their pages of the
 * manual. These functions keep no state of their own.
 */
#pragma once

#include "base/buf.h"

/* Starts as {0}. */
struct topics {
    uint32_t flags;
    uint32_t findings; /* a bit for each enum finding_kind */
};

/* Adds a flag or a finding's code. NULL, or a name with no page such as a sender's own, adds none.
 */
void topics_add(struct topics *topics, const char *name);
/* Appends "simhealth help" and the topics, failures first. With none it returns false instead. */
bool topics_put_command(struct buf *out, struct topics topics);
/* Writes that command, or null, as the member "help". */
void topics_put_json(struct buf *out, struct topics topics);
/* The same for the one topic of that name. */
void topic_put_json(struct buf *out, const char *name);
