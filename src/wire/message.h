/*
 * The messages of the ingest socket, the same for both encodings. proto/wire.md is the spec. These
 * structs are views, and own nothing. The functions keep no state, so any thread may call them, but
 * one that is given a judge counts as a use of it.
 */
#pragma once

#include "health/findings.h"
#include "health/stretch.h"

/* One message, which a reader must hold whole: a million contacts without details. */
#define WIRE_MAX_BINARY_BYTES (16U << 20)
/* Less, since a parsed document takes many times its size. */
#define WIRE_MAX_JSON_BYTES (4U << 20)
/* An id goes into URLs and file names. */
#define WIRE_MAX_RUN_ID_BYTES 128
/* For one run. Each is stored, and sent with the run in every list. */
#define WIRE_MAX_TAGS 256

enum wire_encoding {
    WIRE_UNDECIDED, /* too few bytes have come to tell */
    WIRE_JSON_LINES,
    WIRE_BINARY,
};

enum wire_type {
    WIRE_OPEN,
    WIRE_PARTS,
    WIRE_FRAME,
    WIRE_STRETCH,
    WIRE_RESET,
    WIRE_NOTE,
    WIRE_FINDING,
    WIRE_HEALTH,
    WIRE_SYNC,
    WIRE_CLOSE,
    WIRE_GAP,
    WIRE_ATTACHMENT,
};

struct wire_tag {
    const char *key;
    const char *value;
};

struct wire_parts {
    const struct part *items;
    size_t count;
};

/* Strings that were not given are NULL. `run`, if given, is a valid id. */
struct wire_open {
    const char *name;
    const char *run;
    const char *engine;
    const char *stream;
    const char *launch; /* "" is the same as none */
    uint32_t worlds;
    double dt_s; /* 0 if not given */
    bool resume;
    bool push;
    const struct wire_tag *tags;
    size_t tag_count;
    const cJSON *policy; /* not yet checked; NULL if not given */
    struct wire_parts parts;
};

/* The names are not yet checked. */
struct wire_note {
    uint32_t world;
    const struct outcome_value *values;
    size_t count;
};

/* A gap stands for frames that were lost, with the verdicts that the sender reached on them. It
 * comes in pieces: parts, ended episodes and worlds, then one end. The numbers are sent. */
enum wire_gap_piece {
    WIRE_GAP_PARTS,
    WIRE_GAP_EPISODE,
    WIRE_GAP_WORLD,
    WIRE_GAP_END,
};

struct wire_gap {
    enum wire_gap_piece piece;
    struct wire_parts parts;
    const uint8_t *state;
    size_t state_size;
    bool whole; /* the sender judged every frame of it, so it gets no DATA_GAP */
    enum ended_by ended_by;
    uint64_t seq; /* with the end: the seq and totals to adopt */
    struct judge_totals totals;
};

/*
 * Pieces come in order, from offset 0 to total_size. An empty piece at offset total_size names
 * content that this run has already sent whole under the same hash.
 */
struct wire_attachment {
    uint32_t world;
    uint64_t episode;
    const char *name;
    uint64_t hash; /* the sender's word for the content; not to be trusted across runs */
    uint64_t total_size;
    uint64_t offset;
    const uint8_t *bytes;
    size_t size;
};

/* Points into the reader and into the bytes that were read, until the next read. */
struct wire_message {
    enum wire_type type;
    const char *token; /* or NULL */
    /* For `parts`; and for a JSON frame or stretch, the parts that its new names append. */
    struct wire_parts parts;
    union {
        struct wire_open open;
        struct frame frame;
        struct stretch stretch;
        struct {
            uint32_t world;
        } reset;
        struct wire_note note;
        struct finding finding; /* checked */
        struct {
            uint32_t world;
            const char *run; /* or NULL */
        } health;
        struct {
            bool patient; /* the sender is willing to wait for the next regular commit */
        } sync;
        struct wire_gap gap;
        struct wire_attachment attachment;
    };
};

/* A letter or digit, then letters, digits, dots, underscores and hyphens. */
bool wire_valid_run_id(const char *id);
/* The same test, with ERROR_BAD_FIELD. NULL passes. */
bool wire_check_run_id(const char *id, struct error *error);
/* Makes up a valid id that starts with the date and time. */
void wire_make_run_id(int64_t wall_us, uint64_t random, char id[WIRE_MAX_RUN_ID_BYTES + 1]);

/* Checks an `open`'s id, names and tags. The reader has done so for those that it returns. */
bool wire_check_open(const struct wire_open *open, struct error *error);
/* A fit's index by its name, or the error ERROR_UNKNOWN_FIT. */
bool wire_find_fit(const struct judge *judge, const char *name, uint32_t *fit, struct error *error);
/* A new judge for an `open`, with its policy and parts. The caller frees it with judge_free. */
struct judge *wire_open_judge(const struct wire_open *open, const struct judge_effects *effects,
                              struct error *error);
/*
 * Gives the judge any message but open, health, sync and close, and moves *seq on: by one, or by a
 * stretch's steps. A finding or an attachment is only checked and counted. A refused message
 * changes nothing.
 */
bool wire_apply(struct judge *judge, const struct wire_message *message, uint64_t *seq,
                struct error *error);
