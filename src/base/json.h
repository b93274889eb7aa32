/*
 * Strict JSON in and out. cJSON builds the tree, after a scan that refuses what it would let
 * through: trailing junk, invalid UTF-8, \u0000 and deep nesting. Duplicate keys are refused too.
 * Output never goes through cJSON, whose printer changes the last digits of doubles.
 *
 * Any thread may call these. What is read from a tree points into it, and goes stale when the tree
 * is deleted.
 */
#pragma once

#include "base/buf.h"

#include <cJSON.h>

/* Trees are walked by recursion, so this bounds the stack. */
#define JSON_MAX_DEPTH 32
/* A node costs 64 bytes, so this bounds the memory that one document can take. */
#define JSON_MAX_VALUES (1 << 20)

/*
 * Parses one document; free it with cJSON_Delete. A byte-order mark is skipped, a bare NaN reads
 * as null, and Infinity and -Infinity as infinite numbers. Errors (ERROR_BAD_JSON) give the
 * position.
 */
cJSON *json_parse(const char *text, size_t size, struct error *error);
/* Whether json_parse read this null from a NaN. */
bool json_was_nan(const cJSON *item);
/*
 * Appends the numbers inside `node` as they are spelled in `text`, from which `root` was parsed,
 * in order and each followed by a NUL.
 */
void json_number_spellings(const char *text, size_t size, const cJSON *root, const cJSON *node,
                           struct buf *out);

/* A member by its exact key; NULL if it is absent or null, or `object` is not an object. */
const cJSON *json_get(const cJSON *object, const char *key);
/* For trusted documents: NULL or NaN unless the member has that type. */
const char *json_get_string(const cJSON *object, const char *key);
double json_get_number(const cJSON *object, const char *key);

/*
 * Checked conversions of a member. A NULL or null `item` leaves *out as it is. Errors
 * (ERROR_BAD_FIELD) name the member's key.
 */
bool json_read_bool(const cJSON *item, bool *out, struct error *error);
bool json_read_number(const cJSON *item, double *out, struct error *error);
/* A whole number from 0 to `max`. */
bool json_read_integer(const cJSON *item, uint64_t max, uint64_t *out, struct error *error);
/* *out points into the tree. */
bool json_read_string(const cJSON *item, size_t max_bytes, const char **out, struct error *error);
/* An array of three numbers, in which null reads as NaN. */
bool json_read_vector(const cJSON *item, double out[3], struct error *error);
/* One of `count` names, as its index. */
bool json_read_choice(const cJSON *item, const char *const *names, size_t count, int *out,
                      struct error *error);

/*
 * Writing. Commas are placed by looking at the buffer's last byte, so a document needs no state
 * besides its buffer. `key` is NULL for an array's element or a whole document. A document starts
 * in an empty buffer, or after a newline or a space.
 */
void json_begin_object(struct buf *out, const char *key);
void json_end_object(struct buf *out);
void json_begin_array(struct buf *out, const char *key);
void json_end_array(struct buf *out);
void json_put_null(struct buf *out, const char *key);
void json_put_bool(struct buf *out, const char *key, bool value);
void json_put_integer(struct buf *out, const char *key, int64_t value);
/* Reads back to the same double; null if not finite. */
void json_put_number(struct buf *out, const char *key, double value);
/* null for NULL. Bytes that are not UTF-8 become U+FFFD. */
void json_put_string(struct buf *out, const char *key, const char *value);
/* An array of three numbers. */
void json_put_vector(struct buf *out, const char *key, const double value[3]);
/* `json` is already a JSON value. */
void json_put_raw(struct buf *out, const char *key, const char *json);
/* A parsed value and all that is inside it; null for NULL. */
void json_put_tree(struct buf *out, const char *key, const cJSON *tree);
