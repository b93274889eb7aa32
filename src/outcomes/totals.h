/*
 * Running totals of one number over ended episodes, from which compare.h works. Each episode is
 * counted in one cell: by whether it was flagged, and by how long it ran without a flag. So totals
 * have a fixed size, and those of several runs add up. There is no I/O, clock or global here.
 */
#pragma once

#include "base/buf.h"

/* Bins of time within an episode: four to each doubling of its frames. */
#define TIME_BINS 128
/* A set keeps this many outcomes besides `return` and `success`. */
#define OUTCOME_SET_NAMES 64
/* The period of a series that holds an outcome. */
#define NO_PERIOD (-1)

/* The two ways to divide episodes. In both, "flagged" stands for the worse side. */
enum split {
    SPLIT_FLAGGED,
    SPLIT_FAILED,
    SPLIT_COUNT,
};

/* For one split: when an episode was first flagged, or else when it ended. */
struct clean_spell {
    uint64_t frames; /* up to and with that one */
    bool flagged;
};

struct moments {
    double count;
    double mean;
    double squares; /* summed about the mean */
};

struct totals_cell {
    struct moments values;
    double exposure;    /* the sum of the share of the bin that each spell lasted into */
    double exposed_sum; /* the same, with each share times the episode's value */
};

/* Starts as {0}. The last index is whether the episodes were flagged. */
struct totals {
    struct totals_cell cells[SPLIT_COUNT][TIME_BINS][2];
};

void moments_merge(struct moments *into, struct moments other);
/* Counts one episode. `value` must be finite. */
void totals_add(struct totals *totals, const struct clean_spell spells[SPLIT_COUNT], double value);
/* Appends the form that is stored. Empty cells take no room. */
void totals_encode(const struct totals *totals, struct buf *out);
/* Adds encoded totals, with `shift` added to each value. False if the bytes are damaged. */
bool totals_merge(struct totals *totals, struct cursor encoded, double shift);

struct totals_count {
    double episodes;
    double flagged[SPLIT_COUNT];
};

/* What encoded totals hold, up to any damage. */
struct totals_count totals_count(struct cursor encoded);

/*
 * The stage of training that a world's episode belongs to: four to each doubling of its number.
 * Numbers give the order in which episodes began. The order of their ends would put those that a
 * failure cut short first.
 */
int period_of(uint64_t episode);

/* The totals of one outcome, or those of a period, in which every value is 0. */
struct series {
    char *name; /* "" for a period */
    int period;
    bool changed;     /* these two are for the set's user */
    int64_t ended_us; /* when its latest episode ended */
    struct totals totals;
};

/* Starts as {0}, and owns its series. A lack of memory shows in `list.failed`. */
struct series_set {
    struct buf list; /* of struct series */
    size_t names;
};

/* Finds or adds one. It is stale at the next call, and NULL if there is no room or no memory. */
struct series *series_get(struct series_set *set, const char *name, int period);
/* Leaves the set as {0}. */
void series_set_free(struct series_set *set);
/* 0 for `return`, 1 for `success`, and OUTCOME_OTHER for names on which no verdict rests. */
int outcome_rank(const char *name);
#define OUTCOME_OTHER 2

/* Visits the set's series in turn, as `struct series *each`. */
#define SERIES_FOREACH(each, set)                                                                  \
    for (struct series * (each) = (struct series *)(set)->list.data;                               \
         (each) && (uint8_t *)(each) < (set)->list.data + (set)->list.size; (each)++)
