/*
 * Findings: mistakes in a model, which change no status. Whoever reads the model makes them, and a
 * run keeps a bounded list. Use a list from one thread at a time.
 */
#pragma once

#include "base/buf.h"

/* What a run keeps at most. The second stops one kind from crowding out the others. */
#define FINDINGS_MAX 128
#define FINDINGS_MAX_OF_A_CODE 16
#define FINDING_MAX_MESSAGE_BYTES 16384

/* One mistake, with all the parts that repeat it. Its text is a user's, and not yet escaped. */
struct finding {
    const char *code;
    const char *a;       /* the part that it is about, or NULL */
    const char *b;       /* the other of a pair, or NULL */
    const char *message; /* what is wrong, the others that it stands for, and the fix */
    uint32_t count;      /* parts or pairs, this one included */
};

/* Starts as {0}. It owns its items and their text. */
struct findings {
    struct finding *items;
    size_t count;
};

/* For one that comes from outside. Errors are ERROR_BAD_FIELD, and name the field. */
bool finding_check(const struct finding *finding, struct error *error);
/* Appends "code", "a", "b", "message" and "count" to an object that has been begun. */
void finding_put_members(struct buf *out, const struct finding *finding);

/* The index of the item with the same code and parts, or the list's count if there is none. */
size_t findings_find(const struct findings *findings, const struct finding *finding);
/* Whether a run with these findings keeps this one too: it is new, and within the bounds. */
bool findings_admit(const struct findings *findings, const struct finding *finding);
/* Appends a copy, whatever the list has. False if memory is short. */
bool findings_add(struct findings *findings, const struct finding *finding);
/* Leaves {0}, which may be freed again. */
void findings_free(struct findings *findings);
/* An array of objects. */
void findings_put_json(struct buf *out, const char *key, const struct findings *findings);
