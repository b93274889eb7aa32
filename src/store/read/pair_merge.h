/* Adds up the flagged pairs of several runs, for any kind of store. */
#pragma once

#include "store/tables/pair_table.h"

struct pair_reads {
    /* Adds one run's pairs to `out`, and returns how many episodes they are of. */
    uint64_t (*own)(struct snapshot *snapshot, const struct run_row *run, struct pair_totals *out);
    const char *(*part_name)(struct snapshot *snapshot, const struct run_row *run, uint32_t part);
};

/* As `pairs` in struct store_ops. */
struct buf pairs_merge(const struct pair_reads *reads, struct snapshot *snapshot,
                       struct run_list runs, uint64_t *episodes);
