/* What the commands that write or check a store's file share. For the main thread. */
#pragma once

#include "store/recovery.h"

/* Refuses a path that a store cannot safely be given; without `force`, any that exists. */
bool new_store_check_path(const char *path, bool force, struct error *error);
/* Starts a report whose work shows its stage on a terminal, and ends if the user interrupts it. */
void new_store_watch(struct store_report *report, const char *stage);
