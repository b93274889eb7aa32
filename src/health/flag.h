/* Flags and statuses. The numbers are stored and sent, so they never change. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum flag {
    FLAG_PEN_WARN,
    FLAG_PEN_FAIL,
    FLAG_START_PEN,
    FLAG_FAST_CONTACT,
    FLAG_TUNNEL,
    FLAG_DIVERGED,
    FLAG_OVERFLOW,
    FLAG_DATA_GAP,
    FLAG_FIT_WARN,
    FLAG_FIT_FAIL,
    FLAG_COUNT,
};

/* Masks, stored counts and the wire have room for this many, whatever FLAG_COUNT is. */
#define FLAG_CAPACITY 32

/* A set of flags is a uint32_t of these bits. */
#define FLAG_BIT(flag) (1U << (flag))
#define FLAGS_INVALID                                                                              \
    (FLAG_BIT(FLAG_PEN_FAIL) | FLAG_BIT(FLAG_TUNNEL) | FLAG_BIT(FLAG_DIVERGED) |                   \
     FLAG_BIT(FLAG_FIT_FAIL))
#define FLAGS_FOR_ONE_CHECK                                                                        \
    (FLAG_BIT(FLAG_PEN_WARN) | FLAG_BIT(FLAG_FAST_CONTACT) | FLAG_BIT(FLAG_FIT_WARN))
#define FLAGS_REPORTABLE                                                                           \
    (FLAG_BIT(FLAG_TUNNEL) | FLAG_BIT(FLAG_DIVERGED) | FLAG_BIT(FLAG_OVERFLOW) |                   \
     FLAG_BIT(FLAG_DATA_GAP))

/* Ordered so that the status of several worlds is the largest of theirs. */
enum status {
    STATUS_UNKNOWN,
    STATUS_OK,
    STATUS_DEGRADED,
    STATUS_INVALID,
    STATUS_COUNT,
};

extern const char *const flag_names[FLAG_COUNT];
extern const enum flag flags_by_name[FLAG_COUNT];
extern const char *const status_names[STATUS_COUNT];

struct buf;

bool flag_parse(const char *name, enum flag *out);
bool status_parse(const char *name, enum status *out);
/* The status of a world that has had a frame. */
enum status flags_status(uint32_t flags);
/* Writes the names as a sorted JSON array. */
void flags_put_json(struct buf *out, const char *key, uint32_t flags);
