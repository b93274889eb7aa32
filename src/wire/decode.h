/*
 * The inside of `struct wire_reader`, and the decoders of single messages, for src/wire alone.
 * Their arguments, errors and lifetimes are those of wire_read.
 */
#pragma once

#include "base/table.h"
#include "wire/binary.h"
#include "wire/reader.h"

/* Everything that the latest message points into, besides the input. */
struct wire_reader {
    enum wire_encoding encoding;
    uint64_t line;
    size_t searched; /* this much of an unfinished line is known to hold no newline */
    cJSON *json;
    struct buf parts;  /* of struct part */
    struct buf tags;   /* of struct wire_tag */
    struct buf text;   /* an attachment's name, or the spellings of tags that are numbers */
    struct buf values; /* of struct outcome_value */
    struct buf records;
    struct buf details;            /* or a stretch's depths */
    struct buf faults;             /* of struct fault */
    struct buf fits;               /* of struct fit_reading */
    struct buf readings;           /* of struct reading */
    struct table new_part_by_hash; /* into `parts`, for the names that a JSON frame brings */
};

/* `in` holds the kind and the body. A gap's pieces other than its parts need no `reader`. */
bool decode_binary(struct wire_reader *reader, struct cursor *in, const struct judge *judge,
                   struct wire_message *message, struct error *error);
/* A frame's faults, fit readings and readings. */
bool decode_binary_extras(struct wire_reader *reader, struct cursor *in, struct frame *frame,
                          struct error *error);
/* The stretch's depths stay in `body`; they are checked by the judge. */
bool decode_binary_stretch(const uint8_t *body, size_t size, struct stretch *stretch,
                           struct error *error);
/* Parses into reader->json, which must be NULL. */
bool decode_json(struct wire_reader *reader, const char *text, size_t size,
                 const struct judge *judge, struct wire_message *message, struct error *error);
/* These two read reader->json. */
bool decode_json_frame(struct wire_reader *reader, const struct judge *judge,
                       struct wire_message *message, struct error *error);
bool decode_json_stretch(struct wire_reader *reader, const struct judge *judge,
                         struct wire_message *message, struct error *error);
/* The member "world", or 0 without one. */
bool decode_json_world(const cJSON *json, uint32_t *world, struct error *error);

/* An optional member of a JSON object, and where it goes. Exactly one of the pointers is set. */
struct member {
    const char *key;
    const char **name; /* text of at most NAME_MAX_BYTES */
    double *number;
    double *vector;
    bool *boolean;
};

/* Reads them in order, up to the first error. One that is absent or null is left as it is. */
bool decode_members(const cJSON *json, const struct member *members, size_t count,
                    struct error *error);

/* Each sets its error and returns false. */
bool refuse_missing(const char *key, struct error *error);
bool refuse_length(const char *type, const char *comparison, struct error *error);
bool refuse_early_frame(struct error *error);
bool refuse_json_size(struct error *error);

static inline struct wire_parts reader_parts(const struct wire_reader *reader) {
    return (struct wire_parts){(const struct part *)reader->parts.data,
                               reader->parts.size / sizeof(struct part)};
}

/* The frame's contacts stay in `body`; they are checked by the judge. */
static inline bool decode_binary_frame(struct wire_reader *reader, const uint8_t *body, size_t size,
                                       struct frame *frame, struct error *error) {
    if (size < BINARY_FRAME_HEAD_BYTES) {
        return refuse_length("frame", "shorter", error);
    }
    size_t records_size = (size_t)load_u32(body + 12) * CONTACT_RECORD_BYTES;
    size_t details_size = load_u32(body + 16);
    size_t used = BINARY_FRAME_HEAD_BYTES + records_size + details_size;
    if (used > size) {
        return refuse_length("frame", "shorter", error);
    }
    *frame = (struct frame){
        .world = load_u32(body),
        .t_s = load_f64(body + 4),
        .contact_count = load_u32(body + 12),
        .records = body + BINARY_FRAME_HEAD_BYTES,
        .details = body + BINARY_FRAME_HEAD_BYTES + records_size,
        .details_size = details_size,
    };
    if (used == size) {
        return true;
    }
    return decode_binary_extras(reader, &(struct cursor){body + used, size - used, false}, frame,
                                error);
}

/* Points the frame at the reader's faults and readings. */
static inline void reader_lend_extras(const struct wire_reader *reader, struct frame *frame) {
    frame->faults = (const struct fault *)reader->faults.data;
    frame->fault_count = (uint32_t)(reader->faults.size / sizeof(struct fault));
    frame->fits = (const struct fit_reading *)reader->fits.data;
    frame->fit_count = (uint32_t)(reader->fits.size / sizeof(struct fit_reading));
    frame->readings = (const struct reading *)reader->readings.data;
    frame->reading_count = (uint32_t)(reader->readings.size / sizeof(struct reading));
}
