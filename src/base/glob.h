/*
 * Shell globs on UTF-8. fnmatch will not do: it follows the locale, which client and daemon need
 * not share. No state is kept, so any thread may call these.
 */
#pragma once

#include "base/buf.h"

/*
 * Case-sensitive: `*`, `?`, `[a-z]`, `[!a-z]`, and `\` before a literal. To bound the work, each
 * comparison takes one from *steps_left; once that is negative, nothing matches.
 */
bool glob_match(const char *pattern, const char *text, int64_t *steps_left);
/* Appends the pattern that matches exactly `text`. */
void glob_put_literal(struct buf *out, const char *text);
