#include "store/tables/group_table.h"

void group_join(struct db *db, int64_t run, const char *launch, const char *name,
                const char *owner) {
    int64_t group = db_integer(
        db,
        "SELECT key FROM groups INDEXED BY groups_by_launch WHERE launch = ? AND name IS ?"
        " AND owner IS ?",
        DB_TEXT(launch), DB_TEXT(name), DB_TEXT(owner));
    if (!group) {
        /* The list of groups relies on a group's key being that of its first run. */
        group = run;
        db_run(db, "INSERT INTO groups (key, launch, name, owner) VALUES (?, ?, ?, ?)",
               DB_INT(group), DB_TEXT(launch), DB_TEXT(name), DB_TEXT(owner));
    }
    db_run(db, "UPDATE runs SET group_key = ? WHERE key = ?", DB_INT(group), DB_INT(run));
}

void group_leave(struct db *db, int64_t run) {
    int64_t group = db_integer(db, "SELECT group_key FROM runs WHERE key = ?", DB_INT(run));
    db_run(db, "UPDATE runs SET group_key = NULL WHERE key = ?", DB_INT(run));
    db_run(db,
           "DELETE FROM groups WHERE key = ?1"
           " AND NOT EXISTS (SELECT 1 FROM runs WHERE group_key = ?1)",
           DB_INT(group));
}
