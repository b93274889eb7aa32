/* Finds the failure that a command is about. For the main thread; errors are those of http.h. */
#pragma once

#include "cli/net/http.h"

/*
 * The Incident that the first operand, --world and --episode name, for the caller to free.
 * ERROR_NO_REPLAY if nothing has failed, or no failure was kept.
 */
cJSON *incident_fetch(struct http *http, const struct args *args, struct error *error);
/* Why one of its attachments or clips has no link, as a clause. */
const char *incident_why_not_stored(const cJSON *attachment);
