/* The kinds of part. The numbers are stored. */
#pragma once

/* The first three are shapes, which have contacts. The rest are what readings are about. */
enum part_kind {
    PART_RIGID,
    PART_STATIC,
    PART_FLEX,
    PART_JOINT,
    PART_EQUALITY,
    PART_ACTUATOR,
    PART_BODY,
    PART_KIND_COUNT,
};

extern const char *const part_kind_names[PART_KIND_COUNT];

/* Names are unique within a family. The shapes are one, and each other kind is its own. */
static inline enum part_kind part_family(enum part_kind kind) {
    return kind <= PART_FLEX ? PART_RIGID : kind;
}
