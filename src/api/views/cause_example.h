/* Finding an episode that shows a cause and can still be read, whatever retention has removed. */
#pragma once

#include "api/views/view.h"

/* Writes "example" and returns true, if the run has one. The cause's names are not read. */
bool put_cause_example(struct view *view, const struct run_row *run, const struct cause_row *cause);
