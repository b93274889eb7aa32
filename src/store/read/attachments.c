/* Reading an episode's attachments, and their bytes. */
#include "store/read/read.h"

#include "store/tables/content_table.h"

void read_attachments(struct snapshot *snapshot, const struct run_row *run, int64_t world,
                      int64_t episode, void *context,
                      void (*visit)(void *, const struct attachment_row *)) {
    struct rows rows = db_query(db_of(snapshot),
                                "SELECT name, a.size, content, received = c.size, over_quota"
                                " FROM attachments a LEFT JOIN contents c ON c.id = content"
                                " WHERE (run, world, episode) = (?, ?, ?) ORDER BY name",
                                DB_INT(run->key), DB_INT(world), DB_INT(episode));
    while (rows_next(rows)) {
        struct attachment_row attachment = {.name = rows_text(rows, 0),
                                            .size = (uint64_t)rows_integer(rows, 1),
                                            .content = rows_integer(rows, 2),
                                            .state = ATTACHMENT_INCOMPLETE};
        if (rows_integer(rows, 3)) {
            attachment.state = ATTACHMENT_STORED;
        } else if (rows_integer(rows, 4)) {
            attachment.state = ATTACHMENT_OVER_QUOTA;
        }
        visit(context, &attachment);
    }
}

struct cursor read_content(struct snapshot *snapshot, int64_t content, uint64_t offset) {
    return content_read(db_of(snapshot), content, offset);
}
