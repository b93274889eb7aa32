#include "store/sqlite/inserter.h"

#include <assert.h>

void inserter_put_row(struct db *db, struct inserter *inserter, const struct db_value *values,
                      size_t columns) {
    assert(columns <= INSERTER_MAX_COLUMNS);
    assert(inserter->rows == 0 || columns == inserter->columns);
    inserter->columns = columns;
    /* Many columns, such as the run, have the same number from one statement to the next. */
    struct db_value *slot = &inserter->values[1 + inserter->rows * columns];
    for (const struct db_value *value = values; value < values + columns; value++, slot++) {
        if (slot->integer == value->integer && slot->type == value->type && !slot->bytes &&
            !value->bytes) {
            slot->is_bound = inserter->remembers;
        } else {
            *slot = *value;
        }
    }
    if (++inserter->rows == INSERTER_ROWS) {
        rows_finish(db_bind(db, inserter->many, inserter->values));
        inserter->rows = 0;
        inserter->remembers = true;
    }
}

void inserter_flush(struct db *db, struct inserter *inserter) {
    for (size_t at = 1; at <= inserter->rows * inserter->columns; at++) {
        inserter->values[at].is_bound = false;
    }
    inserter->remembers = false;
    for (size_t row = 0; row < inserter->rows; row++) {
        rows_finish(db_bind(db, inserter->one, &inserter->values[row * inserter->columns]));
    }
    inserter->rows = 0;
}
