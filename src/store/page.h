/* One page of a list. A cursor is the number of the last row given, and reads as opaque text. */
#pragma once

#include "store/query.h"

struct page {
    struct buf *out;
    int64_t rows_left;
    int64_t cursor;
    bool more; /* a row did not fit */
};

struct page page_begin(struct buf *out, const char *plural, const struct query *query);
/* Whether the row with this cursor fits, and is to be written. */
bool page_take(struct page *page, int64_t cursor);
void page_end(struct page *page);

/* The query's cursor over ids, or else one before all of them in its order. */
int64_t page_start_id(const struct query *query);
void page_put_time(struct buf *out, const char *key, int64_t wall_us);
