#include "wire/reader.h"
#include "wire/writer.h"

#include <criterion/criterion.h>

static struct wire_reader *reader;
static struct buf bytes;
static struct wire_message message;
static struct error error;

static void set_up(void) {
    reader = wire_reader_new();
}

static void tear_down(void) {
    wire_reader_free(reader);
    buf_free(&bytes);
}

TestSuite(reader, .init = set_up, .fini = tear_down);

static enum wire_result read_once(bool at_end) {
    struct wire_input input = {bytes.data, bytes.size, at_end};
    return wire_read(reader, &input, NULL, &message, &error);
}

Test(reader, tags_keep_their_spelling) {
    buf_puts(&bytes, "{\"worlds\":2,\"x\":[NaN,Infinity],\"type\":\"open\",\"tags\":{\"seed\":"
                     "12345678901234567890,"
                     "\"none\":null,\"gpu\":true,\"k\":\"v\",\"angle\":7.50},\"dt_s\":1}");
    cr_assert_eq(read_once(true), WIRE_MESSAGE, "%s", error.message);
    cr_assert_eq(message.open.tag_count, 4);
    const char *values[] = {"12345678901234567890", "true", "v", "7.50"};
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        cr_expect_str_eq(message.open.tags[i].value, values[i]);
    }
}

Test(reader, blank_lines_count_toward_the_line_of_an_error) {
    buf_puts(&bytes, "\r\n\n{\"type\":\"frame\"}\n");
    cr_assert_eq(read_once(false), WIRE_REFUSED);
    cr_expect_str_eq(error_code_name(error.code), "not_open");
    cr_expect_eq(wire_reader_line(reader), 3);
}

Test(reader, a_long_line_is_refused_before_it_ends) {
    memset(buf_extend(&bytes, WIRE_MAX_JSON_BYTES), ' ', WIRE_MAX_JSON_BYTES);
    cr_expect_eq(read_once(false), WIRE_NEED_MORE);
    buf_puts(&bytes, " ");
    cr_assert_eq(read_once(false), WIRE_REFUSED);
    cr_expect_str_eq(error_code_name(error.code), "too_large");
}

Test(reader, a_long_binary_message_is_refused_by_its_length_alone) {
    wire_put_preamble(&bytes);
    buf_put_u32(&bytes, WIRE_MAX_BINARY_BYTES + 1);
    cr_assert_eq(read_once(false), WIRE_REFUSED);
    cr_expect_str_eq(error_code_name(error.code), "too_large");
}

Test(reader, a_binary_stream_that_is_cut_short_says_so) {
    wire_put_preamble(&bytes);
    wire_put_reset(&bytes, 0);
    bytes.size--;
    cr_assert_eq(read_once(true), WIRE_REFUSED);
    cr_expect_str_eq(error_code_name(error.code), "truncated");
}

Test(reader, a_later_binary_version_is_refused_by_number) {
    buf_put(&bytes, "\x89SHB\x02\0\0\0", 8);
    cr_assert_eq(read_once(false), WIRE_REFUSED);
    cr_expect(strstr(error.message, "version 2"));
}

Test(reader, replies_are_taken_whole_in_either_framing) {
    struct buf sent = {0};
    wire_end_json(&sent, WIRE_BINARY, wire_begin_json(&sent, WIRE_BINARY, "ack"));
    wire_end_json(&sent, WIRE_UNDECIDED, wire_begin_json(&sent, WIRE_UNDECIDED, "error"));
    struct buf types = {0};
    cJSON *reply = NULL;
    for (size_t i = 0; i < sent.size; i++) {
        buf_put_u8(&bytes, sent.data[i]);
        cr_assert(wire_take_reply(&bytes, WIRE_BINARY, &reply, &error), "%s", error.message);
        buf_puts(&types, reply ? json_get_string(reply, "type") : "");
        cJSON_Delete(reply);
    }
    cr_expect_str_eq(buf_text(&types), "ackerror");
    buf_puts(&bytes, "HTTP/1.1 400 Bad Request\r\n");
    cr_expect_not(wire_take_reply(&bytes, WIRE_BINARY, &reply, &error));
    buf_free(&sent);
    buf_free(&types);
}
