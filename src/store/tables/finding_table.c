#include "store/tables/finding_table.h"

static struct findings load(struct db *db, struct rows rows) {
    struct findings findings = {0};
    while (rows_next(rows)) {
        struct finding finding = {.code = rows_text(rows, 0),
                                  .a = rows_text(rows, 1),
                                  .b = rows_text(rows, 2),
                                  .message = rows_text(rows, 3),
                                  .count = (uint32_t)rows_integer(rows, 4)};
        if (!finding.code) {
            db_fail(db, ERROR_CORRUPT, "a stored finding has no code");
        } else if (!findings_add(&findings, &finding)) {
            db_no_memory(db);
        }
    }
    return findings;
}

struct findings findings_load(struct db *db, int64_t run) {
    return load(db, db_query(db,
                             "SELECT code, a, b, message, count FROM findings"
                             " WHERE run = ? ORDER BY number",
                             DB_INT(run)));
}

void finding_save(struct db *db, int64_t run, const struct finding *finding) {
    struct findings known =
        load(db, db_query(db, "SELECT code, a, b, NULL, count FROM findings WHERE run = ?",
                          DB_INT(run)));
    if (findings_admit(&known, finding)) {
        db_run(db, "REPLACE INTO findings VALUES (?, ?, ?, ?, ?, ?, ?)", DB_INT(run),
               DB_INT(known.count), DB_TEXT(finding->code), DB_TEXT(finding->a),
               DB_TEXT(finding->b), DB_INT(finding->count), DB_TEXT(finding->message));
    }
    findings_free(&known);
}
