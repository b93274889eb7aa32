/*
 * The tables `contents` and `pieces`: the bytes of attachments, stored once however many refer to
 * them. Any thread may read; the rest is for the writer.
 */
#pragma once

#include "store/sqlite/db.h"
#include "store/store.h"

/* Returns the id of a content that has no bytes yet. */
int64_t content_begin(struct db *db, uint64_t hash, uint64_t size);
/* Ignores a piece that is not the next. Once whole, it is swapped for an equal one stored before.
 */
void content_append(struct db *db, int64_t id, const struct store_piece *piece);
/* The rest of the piece that holds `offset`, until the next call. Empty if there is none. */
struct cursor content_read(struct db *db, int64_t id, uint64_t offset);
/* Leaves it to be purged, unless an attachment still refers to it. */
void content_release(struct db *db, int64_t id);
/* Removes a few pieces of released content. False if there is none. */
bool contents_purge(struct db *db);
/* What is stored beside a piece, since nothing else would show damage to it. Never negative. */
int64_t content_checksum(struct cursor bytes);
