/* The sender's side: reading what the daemon answers. */
#include "wire/binary.h"
#include "wire/writer.h"

static bool refuse_peer(struct error *error) {
    return error_set(error, ERROR_BAD_REPLY, "the answer is not from a simhealth ingest port");
}

bool wire_take_reply(struct buf *in, enum wire_encoding encoding, cJSON **reply,
                     struct error *error) {
    *reply = NULL;
    if (in->size <= BINARY_LENGTH_BYTES) {
        return true;
    }
    /* A daemon that refuses a connection before reading from it answers with a line. */
    bool is_line = encoding != WIRE_BINARY || memcmp(in->data, "{\"ty", BINARY_LENGTH_BYTES) == 0;
    size_t start = BINARY_LENGTH_BYTES + 1;
    size_t end = wire_binary_size(in->data);
    bool is_json = in->data[BINARY_LENGTH_BYTES] == BINARY_JSON;
    if (is_line) {
        const uint8_t *newline = memchr(in->data, '\n', in->size);
        start = 0;
        end = newline ? (size_t)(newline - in->data) + 1 : in->size + 1;
        is_json = in->data[0] == '{';
    }
    if (!is_json || end <= start || end > WIRE_MAX_BINARY_BYTES) {
        return refuse_peer(error);
    }
    if (end > in->size) {
        return true;
    }
    *reply = json_parse((const char *)in->data + start, end - start, error);
    buf_drop_front(in, end);
    if (json_get_string(*reply, "type")) {
        return true;
    }
    if (!*reply && error->code == ERROR_NO_MEMORY) {
        return false;
    }
    cJSON_Delete(*reply);
    *reply = NULL;
    return refuse_peer(error);
}
