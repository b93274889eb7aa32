#include "store/inserter.h"

void inserter_put_row(struct db *db, struct inserter *inserter, const struct db_value *values,
                      size_t columns) {
    inserter->columns = columns;
    memcpy(&inserter->values[1 + inserter->rows * columns], values, columns * sizeof *values);
    if (++inserter->rows == INSERTER_ROWS) {
        rows_finish(db_bind(db, inserter->many, inserter->values));
        inserter->rows = 0;
    }
}

void inserter_flush(struct db *db, struct inserter *inserter) {
    for (size_t row = 0; row < inserter->rows; row++) {
        rows_finish(db_bind(db, inserter->one, &inserter->values[row * inserter->columns]));
    }
    inserter->rows = 0;
}
