/* The policy that a command was given, by its options --policy and --profile. */
#pragma once

#include "base/buf.h"
#include "cli/args/args.h"

/*
 * Reads the file of --policy into `room`, and points `*text` at it, or at NULL if there is no such
 * option. The policy is checked here, so that an error names the file.
 */
bool policy_file_read(const struct args *args, struct buf *room, const char **text,
                      struct error *error);
