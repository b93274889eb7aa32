/*
 * A SQLite VFS over real files that can fail a chosen write, and that knows what a power cut would
 * leave. It syncs only in its own books, which also keeps the tests quick.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define DISK_VFS "test-disk"

/* Set these while the writer is idle. Writes, truncations and syncs are operations. */
struct disk {
    _Atomic int operations;
    _Atomic int fail_from; /* the first operation to fail, or 0 */
    _Atomic int fail_count;
    bool tracks_syncs;
    void (*before_operation)(void); /* on the writing thread */
};

extern struct disk disk;

void disk_register(void);
/* Writes the files into `folder` as synced. With `random`, some later writes got there too. */
void disk_cut_power(const char *folder, uint64_t *random);
