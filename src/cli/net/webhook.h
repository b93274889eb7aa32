/*
 * Posts messages to an incoming webhook, on the main thread. Its URL is a secret, so no error or
 * note repeats it, and nothing of the daemon's connection, such as its token, is used.
 */
#pragma once

#include "base/error.h"

struct webhook;

/* Checks the URL (ERROR_BAD_USAGE), but does not connect. */
struct webhook *webhook_open(const char *url, struct error *error);
/* NULL is allowed. */
void webhook_close(struct webhook *webhook);
/*
 * Posts the text so that Slack shows it as it is. It tries until that succeeds, or until the
 * receiver refuses for good, which is ERROR_REFUSED.
 */
bool webhook_post(struct webhook *webhook, const char *text, struct error *error);
