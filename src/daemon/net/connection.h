/*
 * One sender's socket. Each turn of the loop reads it once, into the buffer that all connections
 * share, and keeps only what is left unjudged: the tail. Loop thread only.
 *
 * A connection frees itself. Any call that updates it may close it, but its memory lasts until the
 * turn ends, and it is never closed while it has a job.
 */
#pragma once

#include "daemon/net/reply_queue.h"
#include "daemon/net/socket.h"
#include "daemon/runs/live_run.h"
#include "daemon/server.h"
#include "wire/reader.h"

/* The most that one connection reads in a turn, so that none holds up the others. */
#define CONNECTION_READ_BYTES (256U << 10)
/* A tail up to this size is copied in front of the next read. A larger one grows in place. */
#define CONNECTION_COPIED_TAIL_BYTES (64U << 10)
#define CONNECTION_BUFFER_BYTES (CONNECTION_COPIED_TAIL_BYTES + CONNECTION_READ_BYTES)

/* A connection only ever moves down this list. */
enum connection_phase {
    PHASE_READING, /* the only phase in which it may own a run */
    /* Closing with input unread would reset the stream, and the sender could miss its error. */
    PHASE_FLUSHING,  /* input is thrown away while the last replies go out */
    PHASE_LINGERING, /* likewise, until the sender closes too */
    PHASE_CLOSED,
};

struct connection {
    struct server *server;
    struct live_run *run;    /* the run that it owns, or NULL */
    struct live_run *parked; /* or else the stub of its run, which it frees; see parking.h */
    struct wire_reader *reader;
    struct buf tail;
    struct reply_queue replies;
    size_t reply_start;       /* where the reply that is being written begins */
    size_t reply_begun;       /* what wire_begin_json returned for it */
    struct live_run *awaited; /* the run that its held replies wait for, or NULL */
    enum connection_phase phase;
    struct caller caller; /* nobody before the first message */
    bool surplus;         /* past max-connections, so it takes a silent one's place or is refused */
    bool push;            /* the sender asked to be told of each failure */
    bool run_closed;      /* it has sent `close` */
    bool has_job;         /* a worker is reading the store for it */
    bool stalled;         /* reading has stopped, and the tail may hold whole messages */
    bool at_end;          /* the sender has no more */
    bool unwritable;      /* the sender has gone, but what it sent is still read */
    int fd;
    int polled_events;
    uint64_t progress_ms;  /* when its time-out last started again */
    uint64_t read_ms;      /* when bytes last came */
    uint64_t rest_ends_ms; /* 0 unless it is resting; see turns.h */
    size_t charged_bytes;  /* its share of the memory budget */
    LIST_ENTRY(connection) in_server;
    LIST_ENTRY(connection) in_waiters;
    TAILQ_ENTRY(connection) in_resting;
    uv_poll_t poll;
    struct sockaddr_storage address;
    char peer[SOCKET_NAME_SIZE]; /* the same, as text */
};

/* Takes `fd`, and just closes it if memory is short. */
void connection_start(struct server *server, int fd, const struct sockaddr_storage *peer,
                      bool surplus);
/* Sets the error for one that is surplus. Returns false. */
bool connection_refuse_surplus(const struct connection *connection, struct error *error);
/* Whether to stop before the next message, until connection_resume. */
bool connection_must_wait(const struct connection *connection);
/* Goes on with the messages that had to wait. Not to be called while another is being read. */
void connection_resume(struct connection *connection);
/* Sends what may be sent, and closes or polls as its state asks. Call it after any change. */
void connection_update(struct connection *connection);
/* Applies the time-outs. */
void connection_sweep(struct connection *connection);

/* The rest is in reply.c. */

/* Begins a JSON reply, and returns the buffer to write its members to. */
struct buf *connection_begin_reply(struct connection *connection, const char *type);
/* If memory ran out, the reply is dropped, and the connection refused before its next message. */
void connection_end_reply(struct connection *connection);
/* Later replies wait until all that `run` has accepted is durable. */
void connection_hold(struct connection *connection, struct live_run *run);
/* Sends the replies whose commit is done. */
void connection_release(struct connection *connection);
/* Drops the held replies, whose commit will not come, and sends `error` in their place. */
void connection_revoke(struct connection *connection, struct live_run *run,
                       const struct error *error);
/* Takes no more messages, and lets go of its run. */
void connection_finish(struct connection *connection);
/* The same, with an error as the last reply. Does nothing if it has already finished. */
void connection_refuse(struct connection *connection, const struct error *error);
