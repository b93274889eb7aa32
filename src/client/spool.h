/*
 * The ended episodes that the daemon has not acknowledged, oldest first and ready for the wire. In
 * a long outage they outgrow memory, so the sender thread moves them to a temporary file.
 *
 * {0} is an empty spool. Calls need the run's lock unless a comment says otherwise. While a sender
 * runs, only it may call those that free, write or read blocks.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

/* Whole messages. Once it is in the list, only the sender thread changes it, except for `next`. */
struct spool_block {
    struct spool_block *next;
    uint64_t last_seq; /* of the message that ended its last episode */
    size_t size;
    uint8_t *bytes; /* NULL once it is in the file */
    uint64_t offset;
};

struct spool {
    struct spool_block *first;
    struct spool_block *last;
    struct spool_block *first_in_memory; /* all before it are in the file */
    size_t memory_bytes;                 /* in those blocks */
    struct buf filling;                  /* the next block */
    uint64_t filling_seq;
    /* The sender thread's own. */
    bool has_file;
    int fd;
    uint64_t file_size;
};

/* Copies a message. False if there is no room; failures have more of it than other episodes. */
bool spool_add(struct spool *spool, const struct buf *message, uint64_t seq, bool is_failure);
/* Puts all that was added so far into blocks. False if memory is short. */
bool spool_seal(struct spool *spool);
/* Frees the blocks whose episodes all ended by `durable_seq`. */
void spool_release(struct spool *spool, uint64_t durable_seq);
/* No other thread may still use it. */
void spool_free(struct spool *spool);

/* The block that should now move to the file, or NULL. */
struct spool_block *spool_next_to_move(const struct spool *spool);
/* Without the lock: writes that block. Errors (ERROR_BAD_FILE) name the folder. */
bool spool_write(struct spool *spool, struct spool_block *block, struct error *error);
/* Frees the memory of the first block that has any, once it is written. */
void spool_free_oldest_bytes(struct spool *spool);
/* Whether there is a file that holds no block any more. */
bool spool_file_is_spent(const struct spool *spool);
/* Without the lock: gives that file's space back. */
void spool_close_file(struct spool *spool);
/* Without the lock: appends a block's bytes, from memory or from the file. */
bool spool_read(const struct spool *spool, const struct spool_block *block, struct buf *out);
