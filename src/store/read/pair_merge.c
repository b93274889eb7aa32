#include "store/read/pair_merge.h"

/* Runs number their parts as they meet them, so a pair is known by its names. */
struct part_names {
    const struct pair_reads *reads;
    struct table number_by_hash;
    struct table number_by_part; /* of the run at hand */
    bool failed;
};

static uint32_t name_number(struct snapshot *snapshot, const struct run_row *run, uint32_t part,
                            struct part_names *names) {
    uint32_t number = table_get(&names->number_by_part, part);
    if (number != TABLE_NONE) {
        return number;
    }
    const char *name = names->reads->part_name(snapshot, run, part);
    uint64_t hash = name ? hash_bytes(name, strlen(name)) : 0;
    number = table_get(&names->number_by_hash, hash);
    if (number == TABLE_NONE) {
        number = names->number_by_hash.count;
    }
    if (!table_put(&names->number_by_hash, hash, number) ||
        !table_put(&names->number_by_part, part, number)) {
        names->failed = true;
    }
    return number;
}

struct buf pairs_merge(const struct pair_reads *reads, struct snapshot *snapshot,
                       struct run_list runs, uint64_t *episodes) {
    struct pair_totals all = {0};
    struct part_names names = {.reads = reads};
    *episodes = 0;
    for (const struct run_row *run = runs.rows; run < runs.rows + runs.count; run++) {
        struct pair_totals own = {0};
        *episodes += reads->own(snapshot, run, &own);
        table_clear(&names.number_by_part);
        for (uint32_t at = 0; at < own.row_at.count; at++) {
            struct pair_row *row = (struct pair_row *)own.rows.data + at;
            uint64_t key = unordered_key(row->pair.a, row->pair.b);
            if (runs.count > 1) {
                uint32_t a = name_number(snapshot, run, row->pair.a, &names);
                key = unordered_key(a, name_number(snapshot, run, row->pair.b, &names));
            }
            row->run = run;
            pairs_add(&all, key, row);
        }
        all.rows.failed |= own.rows.failed;
        pairs_free(&own);
    }
    if (all.rows.failed || names.failed) {
        error_set_first(snapshot->error, ERROR_NO_MEMORY, "out of memory");
    }
    table_free(&names.number_by_hash);
    table_free(&names.number_by_part);
    table_free(&all.row_at);
    return all.rows;
}
