/*
 * Flags, which say what is wrong with a world, and statuses, which say how bad it is. All that is
 * here follows from health/flag_table.h. The strings are static, and any thread may call anything.
 */
#pragma once

#include "base/buf.h"
#include "health/flag_table.h"

/* Masks, stored counts and the wire have room for this many, whatever FLAG_COUNT is. */
#define FLAG_CAPACITY 32

enum flag {
#define X(name, number, ...) FLAG_##name = (number),
    FLAG_TABLE(X)
#undef X
    FLAG_COUNT,
};

/* Ordered so that the status of several worlds is the largest of theirs. The numbers are stored. */
enum status {
    STATUS_UNKNOWN,
    STATUS_OK,
    STATUS_DEGRADED,
    STATUS_INVALID,
    STATUS_COUNT,
};

enum flag_lasts {
    LASTS_ONE_CHECK,
    LASTS_UNTIL_RESET,
};

/* A set of flags is a uint32_t of these bits. FLAG_COUNT has no bit. */
#define FLAG_BIT(flag) (1U << (flag))

/* Each turns a row of the table into its bit, or into 0. */
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define ROW_IF_INVALID(name, number, status, ...)                                                  \
    +(STATUS_##status == STATUS_INVALID) * FLAG_BIT(number)
#define ROW_IF_ONE_CHECK(name, number, status, lasts, ...)                                         \
    +(LASTS_##lasts == LASTS_ONE_CHECK) * FLAG_BIT(number)
#define ROW_IF_REPORTABLE(name, number, status, lasts, reportable, ...)                            \
    +(reportable)*FLAG_BIT(number)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Sets of flags, as constant expressions. */
#define FLAGS_ALL (UINT32_MAX >> (FLAG_CAPACITY - FLAG_COUNT))
#define FLAGS_INVALID (FLAG_TABLE(ROW_IF_INVALID))
#define FLAGS_FOR_ONE_CHECK (FLAG_TABLE(ROW_IF_ONE_CHECK))
#define FLAGS_REPORTABLE (FLAG_TABLE(ROW_IF_REPORTABLE))
#define FLAGS_OF_FIRST_RELEASE (FLAG_BIT(FLAG_JOINT_GAP) - 1)

struct flag_info {
    /* A clause in the past tense. It also describes a failure that has no sentence of its own. */
    const char *meaning;
    /* Of the INVALID flags of one check, the failure is the highest, then the lowest number. */
    int precedence;
    /* What to try, and a fixed name for it. NULL if there is nothing that always applies. */
    const char *advice_code;
    const char *advice;
};

extern const char *const flag_names[FLAG_COUNT];
extern const struct flag_info flag_info[FLAG_COUNT];
extern const char *const status_names[STATUS_COUNT];

/* These read an exact name. If there is none such, they return false and give the count. */
bool flag_parse(const char *name, enum flag *out);
bool status_parse(const char *name, enum status *out);
/* The status of a world that has had a frame. */
enum status flags_status(uint32_t flags);
/* Lists the flags in the order of their names, and returns their count. Unknown bits are skipped.
 */
int flags_sort_by_name(uint32_t flags, enum flag out[FLAG_COUNT]);
/* Writes the names as a sorted JSON array. */
void flags_put_json(struct buf *out, const char *key, uint32_t flags);
/* Sets ERROR_BAD_FIELD, listing what a sender may report and quoting `given` unless it is NULL. */
bool flag_refuse_report(const char *given, struct error *error);

/* `flag` may be any number that a sender gave. */
static inline bool flag_is_reportable(enum flag flag) {
    return (unsigned)flag < FLAG_COUNT && FLAG_BIT(flag) & FLAGS_REPORTABLE;
}

/* The flag with the lowest number in a set that is not empty. */
static inline enum flag flags_lowest(uint32_t flags) {
    return (enum flag)__builtin_ctz(flags);
}
