#include "base/buf.h"
#include "base/table.h"

#include <criterion/criterion.h>

Test(containers, a_cursor_reads_back_what_was_put_and_remembers_an_overrun) {
    struct buf buf = {0};
    buf_put_varint(&buf, UINT64_MAX);
    buf_put_varint(&buf, 127);
    buf_put_f64(&buf, 0.1);
    struct cursor cursor = {.at = buf.data, .left = buf.size};
    cr_expect_eq(cursor_varint(&cursor), UINT64_MAX);
    cr_expect_eq(cursor_varint(&cursor), 127);
    cr_expect_eq(cursor_f64(&cursor), 0.1);
    cr_expect_not(cursor.failed);
    cr_expect_eq(cursor_u32(&cursor), 0);
    cr_expect(cursor.failed);
    buf_free(&buf);
}

Test(containers, a_buffer_remembers_a_failure_unless_it_only_tried) {
    struct buf buf = {0};
    cr_expect_not(buf_try_reserve(&buf, SIZE_MAX));
    buf_puts(&buf, "kept");
    cr_expect_str_eq(buf_text(&buf), "kept");
    cr_expect_null(buf_extend(&buf, SIZE_MAX));
    cr_expect_null(buf_take_text(&buf));
}

Test(containers, a_table_grows_replaces_and_clears) {
    struct table table = {0};
    bool right = true;
    for (uint32_t i = 0; i < 3000; i++) {
        right &= table_put(&table, (uint64_t)(i % 1000) << 32, i);
    }
    for (uint32_t i = 0; i < 1000; i++) {
        right &= table_get(&table, (uint64_t)i << 32) == i + 2000;
    }
    cr_expect(right);
    cr_expect_eq(table.count, 1000);
    table_clear(&table);
    cr_assert(table_put(&table, 5, 6));
    cr_expect_eq(table_get(&table, 0), TABLE_NONE);
    table_free(&table);
}
