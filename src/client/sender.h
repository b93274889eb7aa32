/*
 * What the two halves of the sender thread share. sender.c connects, and tries again after a
 * failure; conversation.c speaks the protocol over one connection. Only that thread uses any of
 * this, and it holds the run's lock only where a comment says so.
 */
#pragma once

#include "client/run.h"

/* The pause before an attempt to connect doubles from the first of these to the last. */
#define FIRST_RETRY_MS 20
#define LAST_RETRY_MS 2000

/* What the thread remembers from one connection to the next. */
struct retry_state {
    int pause_ms;
    bool close_sent;
    bool warnings_logged;
    bool outage_logged;
    bool refusal_logged;
    bool dropping_logged;
    bool lacking_logged;
    uint32_t still_lacking; /* features that the run does without, whatever daemon it meets */
};

/* One attempt to connect, and the exchange that follows it. */
struct conversation {
    simhealth_run *run;
    struct retry_state *retry;
    int fd;
    bool opened;      /* the daemon has answered `open` */
    uint32_t lacking; /* the features of wire/feature.h that it does not have */
    bool close_sent;
    double missing_attachments; /* as the daemon last counted them */
    struct error error;         /* why it ended; after ERROR_REFUSED, trying again is of no use */
    bool mendable;              /* unless an operator can mend the cause */
    struct buf replies;
    struct buf request; /* or a span of the outbox, downgraded for an older daemon */
    struct buf pieces;  /* of a catch-up */
    bool catching_up;
    /* What is being written: the greeting, a request, those pieces, or a span of the outbox. */
    struct outbox_span span;
    size_t written;
    size_t outbox_bytes; /* how much of the outbox the span stands for */
    bool more_follows;   /* the span can share a packet with the next */
    uint64_t sent_seq;
    uint64_t asked_seq; /* the latest sync covers this much */
    uint64_t urged_seq; /* and the latest that was not patient, this much */
};

/* Returns once the sender is done, or with `error` set. The caller frees the socket and buffers. */
void converse(struct conversation *conversation);
/* With the lock: whether the run is closed, refused or being freed. */
bool sender_is_done(const simhealth_run *run);
/* Waits for `events` on `fd`, which may be -1, or for sender_wake. Returns those that came. */
int sender_poll(simhealth_run *run, int fd, short events, int timeout_ms);
