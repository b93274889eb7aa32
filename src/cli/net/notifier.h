/*
 * Posts each run's first failure of each kind, which is a flag and a pair, to a webhook. It is for
 * the main thread, and makes requests of its own on the daemon's connection.
 */
#pragma once

#include "cli/net/http.h"

struct notifier;

/* From the options `post`, `cursor-file` and `run`. `http` must outlive it. */
struct notifier *notifier_open(struct http *http, const struct args *args, struct error *error);
/* NULL is allowed. */
void notifier_close(struct notifier *notifier);
/* The last event that an earlier start dealt with, or NaN. */
double notifier_cursor(const struct notifier *notifier);
/* Posts the event if it is such a failure. After ERROR_UNREACHABLE, give it the same event again.
 */
bool notifier_take(struct notifier *notifier, const cJSON *event, struct error *error);
/* Notes that every event up to this one has been dealt with. */
bool notifier_move_cursor(struct notifier *notifier, double id, struct error *error);
