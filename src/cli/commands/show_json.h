/* What `show --json` prints of a whole run or group. For the main thread. */
#pragma once

#include "cli/net/subject.h"

/* It prints nothing unless all of it could be fetched. */
bool show_json(const struct subject *subject, struct error *error);
