/*
 * What the protocol has gained since its first release. A daemon lists its features in `opened`,
 * and a sender leaves out what an older one lacks, so that the run is not refused. Nothing here
 * keeps state, and lack of memory shows in `out->failed`.
 *
 * To add a feature, give it a bit here, a name in feature.c, and a case in wire_downgrade.
 */
#pragma once

#include "wire/message.h"

/* Bits of a set of features. */
enum wire_feature {
    WIRE_FEATURE_OUTCOMES = 1 << 0,   /* the `note` message, and states with an outcome */
    WIRE_FEATURE_GROUPS = 1 << 1,     /* `launch` in `open`, which an older daemon ignores */
    WIRE_FEATURE_WHOLE_GAPS = 1 << 2, /* states in a gap that get no DATA_GAP */
    WIRE_FEATURE_READINGS = 1 << 3,   /* those in a frame, the flags from JOINT_GAP on, state 3 */
    WIRE_FEATURE_SUBJECTS = 1 << 4,   /* parts of the kinds that are not shapes */
    WIRE_FEATURE_FINDINGS = 1 << 5,   /* the `finding` message */
    WIRE_FEATURE_STRETCHES = 1 << 6,  /* the `stretch` message */
};

/* The daemon's copy of a run, as far as it decides what may be sent. */
struct wire_receiver {
    uint32_t lacking; /* features */
    double dt_s;
    /* It has this many steps of the next message, a stretch that was once sent as frames. */
    uint32_t stored_steps;
};

/* The daemon's side: the member "features" of `opened`. */
void wire_put_features(struct buf *out);
/* This release's features that an `opened` reply does not list. */
uint32_t wire_lacking_features(const cJSON *opened);
/* Appends a sentence that tells a user what the daemon at `server` will not keep. */
void wire_put_lacking_warning(struct buf *out, const char *server, uint32_t lacking);

/* For the error with which a daemon refused an `open` that this release accepts. If the code means
 * that the daemon is older, this says so in front of the message. */
void wire_explain_refused_open(const char *code, struct error *error);

/* Whether it is a frame or stretch that needs a lacking feature. Only a binary one can be
 * downgraded. */
bool wire_frame_needs(const struct wire_message *message, uint32_t lacking);
/*
 * If the message needs a lacking feature, this appends others that do not, and that move seq as
 * far. Otherwise it appends nothing and returns false.
 */
bool wire_downgrade(struct buf *out, enum wire_encoding encoding,
                    const struct wire_message *message, struct wire_receiver receiver);
/* The same for whole binary messages from wire/writer.h: it appends all of them, or none. */
bool wire_downgrade_all(struct buf *out, const uint8_t *messages, size_t size,
                        struct wire_receiver receiver);
