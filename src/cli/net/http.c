#include "cli/net/http.h"

#include "base/minmax.h"
#include "cli/net/endpoint.h"
#include "cli/net/http_transfer.h"
#include "cli/output/print.h"

#include <assert.h>
#include <inttypes.h>

/* The most rows that the daemon gives in one page. */
#define PAGE_ROWS 1000

cJSON *http_request(struct http *http, const char *method, struct error *error) {
    struct buf body = {0};
    cJSON *answer = NULL;
    if (http_transfer(http, method, ENDPOINT_SILENCE_S, http_to_buf, &body, error)) {
        answer = json_parse(buf_text(&body), body.size, error);
        if (!cJSON_IsObject(answer)) {
            cJSON_Delete(answer);
            answer = NULL;
            http_not_a_daemon(http, error);
        }
    }
    buf_free(&body);
    return answer;
}

cJSON *http_get(struct http *http, struct error *error) {
    return http_request(http, "GET", error);
}

bool http_download(struct http *http, http_sink *sink, void *context, struct error *error) {
    return http_transfer(http, "GET", 0, sink, context, error);
}

/* An answer that is sure to have an `id`. */
static cJSON *get_identified(struct http *http, struct error *error) {
    cJSON *answer = http_get(http, error);
    if (answer && !json_get_string(answer, "id")) {
        cJSON_Delete(answer);
        http_not_a_daemon(http, error);
        return NULL;
    }
    return answer;
}

cJSON *http_get_run(struct http *http, const char *run, struct error *error) {
    http_run_path(http, run, "%s", "");
    return get_identified(http, error);
}

cJSON *http_get_group(struct http *http, const char *group, struct error *error) {
    http_group_path(http, group, "");
    return get_identified(http, error);
}

static void put_escaped(struct buf *out, const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    if (escaped) {
        buf_puts(out, escaped);
    } else {
        out->failed = true;
    }
    curl_free(escaped);
}

const char *http_url(const struct http *http) {
    return (const char *)http->url.data;
}

void http_path(struct http *http, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    buf_clear(&http->target);
    buf_puts(&http->target, http_url(http));
    buf_vprintf(&http->target, format, arguments);
    va_end(arguments);
}

void http_run_path(struct http *http, const char *run, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    http_path(http, "/v1/runs/");
    put_escaped(&http->target, run);
    buf_vprintf(&http->target, format, arguments);
    va_end(arguments);
}

void http_group_path(struct http *http, const char *group, const char *part) {
    http_path(http, "/v1/groups/");
    put_escaped(&http->target, group);
    buf_puts(&http->target, part);
}

void http_parameter(struct http *http, const char *key, const char *value) {
    assert(http->target.size > 0 || http->target.failed); /* a path has been begun */
    if (value) {
        buf_printf(&http->target, "%c%s=", strchr(buf_text(&http->target), '?') ? '&' : '?', key);
        put_escaped(&http->target, value);
    }
}

static void add_integer(struct http *http, const char *key, int64_t value) {
    http_parameter(http, key, "");
    buf_printf(&http->target, "%" PRId64, value);
}

void http_integer_parameter(struct http *http, const struct args *args, const char *name) {
    if (args_has(args, name)) {
        add_integer(http, name, args_integer(args, name));
    }
}

void http_tag_parameter(struct http *http, const char *pair) {
    int length = (int)strcspn(pair, "=");
    assert(pair[length] == '=');
    struct buf filter = {0};
    buf_printf(&filter, "%.*s:%s", length, pair, pair + length + 1);
    http_parameter(http, "tag", buf_text(&filter));
    http->target.failed |= filter.failed;
    buf_free(&filter);
}

void http_note_warning(const cJSON *answer) {
    const char *warning = json_get_string(answer, "warning");
    if (warning) {
        print_note("%s", warning);
    }
}

bool http_each(struct http *http, const char *plural, uint64_t limit, http_visitor *visit,
               void *context, struct error *error) {
    size_t path_size = http->target.size;
    cJSON *page = NULL;
    for (bool more = true; more && limit > 0;) {
        http->target.size = path_size;
        add_integer(http, "limit", (int64_t)smaller(limit, PAGE_ROWS));
        http_parameter(http, "cursor", json_get_string(page, "next_cursor"));
        cJSON_Delete(page);
        page = http_get(http, error);
        if (!page) {
            return false;
        }
        const cJSON *rows = json_get(page, plural);
        if (!cJSON_IsArray(rows)) {
            cJSON_Delete(page);
            return http_not_a_daemon(http, error);
        }
        for (const cJSON *row = rows->child; row && limit > 0; row = row->next, limit--) {
            visit(context, row);
        }
        more = rows->child && json_get_string(page, "next_cursor");
    }
    http_note_warning(page);
    cJSON_Delete(page);
    return true;
}

/* Out of memory, it frees the list and leaves NULL. */
static void append_row(void *context, const cJSON *row) {
    cJSON **list = context;
    if (*list && !cJSON_AddItemToArray(*list, cJSON_Duplicate(row, true))) {
        cJSON_Delete(*list);
        *list = NULL;
    }
}

cJSON *http_get_list(struct http *http, const char *plural, uint64_t limit, struct error *error) {
    cJSON *list = cJSON_CreateArray();
    if (!http_each(http, plural, limit, append_row, &list, error)) {
        cJSON_Delete(list);
        return NULL;
    }
    if (!list) {
        error_no_memory(error);
    }
    return list;
}

int http_command(const struct args *args, int (*body)(struct http *http, const struct args *args)) {
    struct http http = {0};
    struct error error;
    int status;
    if (http_open(&http, args, &error)) {
        status = body(&http, args);
    } else {
        status = print_error(&error);
    }
    http_close(&http);
    return status;
}
