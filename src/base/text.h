/* UTF-8 text and numbers as text, whatever the process's locale. Any thread may call these. */
#pragma once

#include "base/buf.h"

/* Decodes one code point and returns its length in bytes, or 0 if the bytes are not UTF-8. */
size_t text_decode(const char *text, size_t size, uint32_t *code_point);
/* The length of the longest prefix that is UTF-8 without a NUL. */
size_t text_valid_prefix(const char *text, size_t size);
/* Refuses (ERROR_BAD_FIELD, naming `key`) text that is too long or not UTF-8. NULL passes. */
bool text_check(const char *key, const char *text, size_t max_bytes, struct error *error);
/* Sorts `texts`, and returns one that appears twice, or NULL. */
const char *text_find_repeated(const char **texts, size_t count);
/* Appends text for a terminal or a one-line log: controls and invalid bytes become escapes. */
void text_put_printable(struct buf *out, const char *text);
/* In decimal, and far quicker than printf. */
void text_put_integer(struct buf *out, int64_t value);
/* Appends the shortest decimal that reads back to the same finite double. */
void text_put_number(struct buf *out, double value);
/* Appends `value` rounded to `digits` significant digits, for people. */
void text_put_rounded(struct buf *out, double value, int digits);
/*
 * Rewrites a file's text as plain UTF-8: drops a byte-order mark and converts UTF-16. Errors are
 * ERROR_BAD_TEXT and ERROR_NO_MEMORY.
 */
bool text_normalize(struct buf *text, struct error *error);
