/* Reading an episode's attachments, and their bytes. One that is on its way is incomplete. */
#include "fleet/read/read.h"

void fleet_attachments(struct snapshot *snapshot, const struct run_row *run, int64_t world,
                       int64_t episode, void *context,
                       void (*visit)(void *, const struct attachment_row *)) {
    struct pg_rows rows =
        pg_query(pg_of(snapshot),
                 "SELECT name, size, content,"
                 " (SELECT digest IS NOT NULL FROM contents WHERE id = content), over_quota"
                 " FROM attachments WHERE run = $1 AND world = $2 AND episode = $3 ORDER BY name",
                 PG_INT(run->key), PG_INT(world), PG_INT(episode));
    while (pg_next(&rows)) {
        struct attachment_row attachment = {.name = pg_get_text(&rows, 0),
                                            .size = (uint64_t)pg_get_integer(&rows, 1),
                                            .content = pg_get_integer(&rows, 2),
                                            .state = ATTACHMENT_INCOMPLETE};
        if (pg_get_integer(&rows, 3)) {
            attachment.state = ATTACHMENT_STORED;
        } else if (pg_get_integer(&rows, 4)) {
            attachment.state = ATTACHMENT_OVER_QUOTA;
        }
        visit(context, &attachment);
    }
}

struct cursor fleet_content(struct snapshot *snapshot, int64_t content, uint64_t offset) {
    struct pg_rows row = pg_query(pg_of(snapshot),
                                  "SELECT start, bytes FROM pieces WHERE content = $1"
                                  " AND start <= $2 ORDER BY start DESC LIMIT 1",
                                  PG_INT(content), PG_INT(offset));
    if (!pg_next(&row)) {
        return (struct cursor){0};
    }
    struct cursor bytes = pg_get_blob(&row, 1);
    cursor_bytes(&bytes, offset - (uint64_t)pg_get_integer(&row, 0));
    if (bytes.failed) {
        return (struct cursor){0};
    }
    return bytes;
}
