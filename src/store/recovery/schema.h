/*
 * What verify, repair and compact know of the tables. It is read from the schema that the
 * migrations make, so a new table needs no code if it has a column `run` and no blob. Otherwise it
 * needs a line in schema.c. One thread at a time may use a schema.
 */
#pragma once

#include "store/recovery/raw_file.h"

#define SCHEMA_MAX_TABLES 64
#define SCHEMA_NAME_SIZE 48

struct schema_column {
    char name[SCHEMA_NAME_SIZE];
    char fallback[SCHEMA_NAME_SIZE]; /* SQL, for a row that is older than the column */
    bool is_rowid;
};

struct schema_table {
    char name[SCHEMA_NAME_SIZE];
    bool has_rowid;
    int column_count;
    struct schema_column columns[RAW_MAX_COLUMNS]; /* in the order in which a row stores them */
    int run_column;                                /* or -1 if its rows belong to no one run */
    int run_shift;                                 /* of that column's value, to give a run's key */
    bool is_in_run_order;
    bool is_covered;  /* it is known whose its rows are, and how to check each of its blobs */
    char run_sql[96]; /* the key of a row's run, or NULL */
    struct buf sound; /* SQL that is true for a sound row; it needs schema_add_functions */
};

struct schema {
    struct db model; /* an empty store in memory, on which `sound` can be tried */
    int count;
    struct schema_table tables[SCHEMA_MAX_TABLES];
};

/*
 * Gives an empty database the tables of that version. `is_mid_upgrade` keeps the table that holds
 * 0.1.0's episodes until they are converted.
 */
void schema_create(struct db *db, int version, bool is_mid_upgrade);
/* Describes those tables. NULL after an error. */
struct schema *schema_new(int version, bool is_mid_upgrade, struct error *error);
/* The same for the version of a store that is open. */
struct schema *schema_of(struct db *db, struct error *error);
/* NULL is allowed. */
void schema_free(struct schema *schema);
/* Refuses, with ERROR_NEWER_SCHEMA or ERROR_CORRUPT, a version that this release cannot read. */
bool schema_check_version(int64_t version, struct error *error);

/* Adds the SQL functions that decode blobs, and count_bits. */
void schema_add_functions(struct db *db);
/* Removes all that is left of deleted runs, at once. False if there was nothing. */
bool schema_drop_deleted(const struct schema *schema, struct db *db);

/* For SQL that is made at run time. Give the rows to rows_close. */
struct rows db_query_made(struct db *db, const char *format, ...) PRINTF_LIKE(2);
void rows_close(struct rows rows);
/* Runs such SQL to its end, and gives the number of rows changed. */
#define db_run_made(db, ...) rows_finish_and_close(db_query_made(db, __VA_ARGS__))
int rows_finish_and_close(struct rows rows);
