/* What the commands that write a store's file share. For the main thread. */
#pragma once

#include "base/error.h"

/* Refuses a path that a store cannot safely be given; without `force`, any that exists. */
bool new_store_check_path(const char *path, bool force, struct error *error);
/* For store_report.should_stop: whether the user has interrupted the command. */
int new_store_should_stop(void *context);
