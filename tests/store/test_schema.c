/* What verify and repair know of the tables. */
#include "store/recovery/schema.h"
#include "store/upgrade/migrate.h"

#include <criterion/criterion.h>

Test(schema, every_table_of_every_version_is_covered) {
    for (int version = 1; version <= migration_count; version++) {
        struct error error;
        struct schema *schema = schema_new(version, false, &error);
        cr_assert(schema, "%s", error.message);
        cr_assert_geq(schema->count, 16);
        for (int i = 0; i < schema->count; i++) {
            cr_expect(schema->tables[i].is_covered,
                      "src/store/recovery/schema.c must say whose the rows of `%s` are, and have a "
                      "rule for each of its blobs",
                      schema->tables[i].name);
        }
        schema_free(schema);
    }
}
