#include "daemon/net/reply_queue.h"

#include <criterion/criterion.h>

/* "a" is free, "bb" waits for commit 1, and "ccc" for commit 2. */
static struct reply_queue three_replies(void) {
    struct reply_queue queue = {0};
    buf_puts(&queue.bytes, "a");
    reply_queue_hold(&queue, 1);
    buf_puts(&queue.bytes, "b");
    reply_queue_hold(&queue, 1);
    buf_puts(&queue.bytes, "b");
    reply_queue_hold(&queue, 2);
    buf_puts(&queue.bytes, "ccc");
    return queue;
}

Test(reply_queue, each_commit_releases_its_own_replies) {
    struct reply_queue queue = three_replies();
    reply_queue_release(&queue, 0);
    cr_assert_eq(reply_queue_ready(&queue), 1);
    reply_queue_sent(&queue, 1);
    cr_assert_eq(reply_queue_ready(&queue), 0);
    reply_queue_release(&queue, 1);
    cr_assert_eq(reply_queue_ready(&queue), 2);
    reply_queue_sent(&queue, 1);
    cr_assert_eq(reply_queue_ready(&queue), 1);
    reply_queue_release(&queue, 2);
    cr_assert_eq(reply_queue_ready(&queue), 4);
    cr_assert_str_eq(buf_text(&queue.bytes), "bccc");
    buf_free(&queue.bytes);
}

Test(reply_queue, revoking_keeps_only_what_was_released) {
    struct reply_queue queue = three_replies();
    reply_queue_release(&queue, 1);
    reply_queue_revoke(&queue);
    buf_puts(&queue.bytes, "!");
    cr_assert_eq(reply_queue_ready(&queue), 4);
    cr_assert_str_eq(buf_text(&queue.bytes), "abb!");
    buf_free(&queue.bytes);
}
