/*
 * Sends a recording to the daemon's ingest port as it is read, and waits until it is durable. It
 * prints its progress and the daemon's warnings, so it is for the main thread.
 */
#pragma once

#include "cli/input/recording.h"
#include "cli/input/rejudge.h"
#include "cli/net/endpoint.h"
#include "cli/net/ingest_link.h"

struct upload {
    /* The outcome */
    char run[WIRE_MAX_RUN_ID_BYTES + 1]; /* "" until the daemon has opened it */
    uint64_t durable_seq;
    bool closed;
    cJSON *health;   /* an array of the replies to the recording's own `health` messages */
    bool is_damaged; /* the recording went bad, as `damage` says, and all before that was sent */
    struct error damage;
    struct recording recording;
    struct rejudge *rejudge; /* as given */

    /* The rest is upload.c's own */
    const struct endpoint *endpoint;
    const char *chosen_run; /* replaces the recorded id, unless NULL */
    struct buf rewritten;   /* what that has made of one message */
    struct ingest_link link;
    enum wire_encoding encoding;
    bool sent_open;
    bool sent_close;
    bool sent_all;
    bool needs_input;        /* every whole message read so far has been taken */
    uint64_t lines_not_sent; /* add it to a line number of the daemon's to get the file's */
    bool lines_differ;       /* unless messages were rewritten as several */
    uint32_t lacking;        /* the features of wire/feature.h that the daemon does not have */
    bool has_launch;
    bool warned_of_loss;
    uint64_t replies_due;
    uint64_t resumed_seq; /* what an earlier upload already stored */
};

/*
 * Sends the recording at `path`, under the id `run` and by way of `rejudge`, unless those are NULL.
 * Damage after its open is an outcome, not an error. The daemon's refusal is ERROR_REFUSED, or
 * ERROR_UNREACHABLE if trying again may help. `upload` need not be set beforehand; call upload_free
 * either way.
 */
bool upload_run(struct upload *upload, const struct endpoint *endpoint, const char *path,
                const char *run, struct rejudge *rejudge, struct error *error);
void upload_free(struct upload *upload);
