/* The inside of `struct wire_reader`, for src/wire alone. */
#pragma once

#include "base/table.h"
#include "wire/reader.h"

/* Everything that the latest message points into, besides the input. */
struct wire_reader {
    enum wire_encoding encoding;
    uint64_t line;
    size_t searched; /* this much of an unfinished line is known to hold no newline */
    cJSON *json;
    struct buf parts; /* of struct part */
    struct buf tags;  /* of struct wire_tag */
    struct buf text;
    struct buf records;
    struct buf details;
    struct buf faults;   /* of struct fault */
    struct buf readings; /* of struct fit_reading */
    struct table new_part_by_hash;
};

bool decode_binary(struct wire_reader *reader, struct cursor *in, const struct judge *judge,
                   struct wire_message *message, struct error *error);
bool decode_binary_frame(struct wire_reader *reader, const uint8_t *body, size_t size,
                         struct frame *frame, struct error *error);
bool decode_json(struct wire_reader *reader, const char *text, size_t size,
                 const struct judge *judge, struct wire_message *message, struct error *error);
/* From reader->json. */
bool decode_json_frame(struct wire_reader *reader, const struct judge *judge,
                       struct wire_message *message, struct error *error);
bool decode_json_world(const cJSON *json, uint32_t *world, struct error *error);

bool refuse_missing(const char *key, struct error *error);
bool refuse_before_open(const char *type, struct error *error);
bool refuse_json_size(struct error *error);

static inline struct wire_parts reader_parts(const struct wire_reader *reader) {
    return (struct wire_parts){(const struct part *)reader->parts.data,
                               reader->parts.size / sizeof(struct part)};
}

static inline void reader_lend_extras(const struct wire_reader *reader, struct frame *frame) {
    frame->faults = (const struct fault *)reader->faults.data;
    frame->fault_count = (uint32_t)(reader->faults.size / sizeof(struct fault));
    frame->readings = (const struct fit_reading *)reader->readings.data;
    frame->reading_count = (uint32_t)(reader->readings.size / sizeof(struct fit_reading));
}
