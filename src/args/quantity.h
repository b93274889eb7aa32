/* Counts, sizes and times as people write them: 4096, 1.5 GiB, 90d. Any thread may call this. */
#pragma once

#include "args/option.h"

/*
 * Reads the value of an OPTION_COUNT, OPTION_BYTES or OPTION_SECONDS, or fails with
 * ERROR_BAD_USAGE. A size or time other than 0 needs its unit, so that a slip cannot prune a store.
 */
bool quantity_parse(const struct option *option, const char *text, uint64_t *out,
                    struct error *error);
