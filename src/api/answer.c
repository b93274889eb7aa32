/* Making answers: a body and its headers, or an error as JSON. */
#include "api/server.h"

void answer_add_header(struct answer answer, const char *name, const char *value) {
    if (answer.response) {
        MHD_add_response_header(answer.response, name, value);
    }
}

struct answer answer_with(struct MHD_Response *response, const char *content_type) {
    struct answer answer = {MHD_HTTP_OK, response};
    answer_add_header(answer, MHD_HTTP_HEADER_CONTENT_TYPE, content_type);
    return answer;
}

struct answer answer_text(struct buf *body, const char *content_type) {
    struct MHD_Response *response = NULL;
    if (!body->failed) {
        response = MHD_create_response_from_buffer(body->size, body->data, MHD_RESPMEM_MUST_FREE);
    }
    if (!response) {
        buf_free(body);
    }
    return answer_with(response, content_type);
}

struct answer answer_object(struct buf *body) {
    buf_puts(body, "}\n");
    return answer_text(body, "application/json");
}

struct answer answer_error(const struct error *error) {
    struct buf body = {0};
    json_begin_object(&body, NULL);
    json_begin_object(&body, "error");
    json_put_string(&body, "code", error_code_name(error->code));
    json_put_string(&body, "message", error->message);
    buf_puts(&body, "}}\n");
    struct answer answer = answer_text(&body, "application/json");
    answer.status = error_code_http_status(error->code);
    if (answer.status == MHD_HTTP_UNAUTHORIZED) {
        answer_add_header(answer, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer");
    }
    return answer;
}
