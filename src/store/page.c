#include "store/page.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdio.h>

/* Policies and Worlds can be large, and a page is held whole in memory. */
#define PAGE_MAX_BYTES (8U << 20)

const struct query query_defaults = {
    .world = QUERY_ABSENT,
    .episode = QUERY_ABSENT,
    .flag = QUERY_ABSENT,
    .status = QUERY_ABSENT,
    .worst_status = QUERY_ABSENT,
    .state = QUERY_ABSENT,
    .metric = QUERY_ABSENT,
    .since_us = INT64_MIN,
    .until_us = INT64_MAX,
    .order = ORDER_OLDEST,
    .limit = 100,
    .cursor = QUERY_ABSENT,
};

struct page page_begin(struct buf *out, const char *plural, const struct query *query) {
    json_begin_array(out, plural);
    return (struct page){.out = out,
                         .rows_left = query->limit,
                         .cursor = query->cursor == QUERY_ABSENT ? 0 : query->cursor};
}

bool page_take(struct page *page, int64_t cursor) {
    page->more = page->rows_left == 0 || page->out->size > PAGE_MAX_BYTES;
    if (!page->more) {
        page->rows_left--;
        page->cursor = cursor;
    }
    return !page->more;
}

void page_end(struct page *page) {
    char cursor[24];
    snprintf(cursor, sizeof cursor, "%" PRId64, page->cursor);
    json_end_array(page->out);
    json_put_string(page->out, "next_cursor", page->more ? cursor : NULL);
}

int64_t page_start_id(const struct query *query) {
    if (query->cursor != QUERY_ABSENT) {
        return query->cursor;
    }
    return query->order == ORDER_NEWEST ? QUERY_MAX_NUMBER : 0;
}

void page_put_time(struct buf *out, const char *key, int64_t wall_us) {
    char text[CLOCK_TEXT_SIZE];
    json_put_string(out, key, clock_format(wall_us, text));
}
