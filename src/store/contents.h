/* The bytes of attachments, in pieces, stored once however many refer to them. */
#pragma once

#include "store/internal.h"

/* Returns its id. */
int64_t content_begin(struct db *db, uint64_t hash, uint64_t size);
/* Ignores a piece that is not the next. A whole content gives way to an equal one stored before. */
void content_append(struct db *db, int64_t id, const struct store_piece *piece);
/* Leaves it to be purged, unless an attachment still refers to it. */
void content_release(struct db *db, int64_t id);
/* Removes a few pieces of released content. False if there is none. */
bool contents_purge(struct db *db);
