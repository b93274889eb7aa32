#include "daemon/output.h"

#include <criterion/criterion.h>

/* "a" is free, "bb" waits for commit 1, and "ccc" for commit 2. */
static struct output three_replies(void) {
    struct output output = {0};
    buf_puts(&output.bytes, "a");
    output_hold(&output, 1);
    buf_puts(&output.bytes, "b");
    output_hold(&output, 1);
    buf_puts(&output.bytes, "b");
    output_hold(&output, 2);
    buf_puts(&output.bytes, "ccc");
    return output;
}

Test(output, each_commit_releases_its_own_replies) {
    struct output output = three_replies();
    output_release(&output, 0);
    cr_assert_eq(output_ready(&output), 1);
    output_sent(&output, 1);
    cr_assert_eq(output_ready(&output), 0);
    output_release(&output, 1);
    cr_assert_eq(output_ready(&output), 2);
    output_sent(&output, 1);
    cr_assert_eq(output_ready(&output), 1);
    output_release(&output, 2);
    cr_assert_eq(output_ready(&output), 4);
    cr_assert_str_eq(buf_text(&output.bytes), "bccc");
    buf_free(&output.bytes);
}

Test(output, revoking_keeps_only_what_was_released) {
    struct output output = three_replies();
    output_release(&output, 1);
    output_revoke(&output);
    buf_puts(&output.bytes, "!");
    cr_assert_eq(output_ready(&output), 4);
    cr_assert_str_eq(buf_text(&output.bytes), "abb!");
    buf_free(&output.bytes);
}
