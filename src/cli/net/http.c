#include "cli/net/http.h"

#include "cli/interrupt.h"
#include "cli/net/endpoint.h"
#include "cli/output/print.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <stdlib.h>

#define PAGE_ROWS 1000
#define MAX_BODY_BYTES (1U << 30)

struct http {
    CURL *curl;
    struct curl_slist *headers;
    struct buf url;
    struct buf target; /* the URL, the path and the query */
};

struct transfer {
    CURL *curl;
    http_sink *sink;
    void *context;
    struct error *error;
    bool sink_failed;
    struct buf refusal; /* the body, if the status is not 200 */
};

bool http_to_buf(void *buf, const void *bytes, size_t size, struct error *error) {
    struct buf *body = buf;
    if (body->size + size > MAX_BODY_BYTES) {
        return error_set(error, ERROR_REFUSED, "the daemon's answer is larger than 1 GiB");
    }
    buf_put(body, bytes, size);
    return !body->failed || error_no_memory(error);
}

static long status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
    struct transfer *transfer = context;
    (void)one;
    transfer->sink_failed = status_of(transfer->curl) == 200
                                ? !transfer->sink(transfer->context, bytes, size, transfer->error)
                                : !http_to_buf(&transfer->refusal, bytes, size, transfer->error);
    return transfer->sink_failed ? 0 : size;
}

static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)context, (void)a, (void)b, (void)c, (void)d;
    return interrupt_pending();
}

static bool not_a_daemon(const struct http *http, struct error *error) {
    return error_set(error, ERROR_UNREACHABLE, "%s is not the HTTP address of a simhealthd",
                     http_url(http));
}

static bool explain_failure(const struct http *http, CURLcode code, struct error *error) {
    long cause = 0;
    curl_easy_getinfo(http->curl, CURLINFO_OS_ERRNO, &cause);
    switch (code) {
    case CURLE_ABORTED_BY_CALLBACK:
        return error_set(error, ERROR_INTERRUPTED, "interrupted");
    case CURLE_UNSUPPORTED_PROTOCOL:
        return not_a_daemon(http, error);
    default:
        return error_set(error, ERROR_UNREACHABLE, "cannot reach the daemon at %s: %s",
                         http_url(http),
                         code == CURLE_COULDNT_CONNECT && cause ? strerror((int)cause)
                                                                : curl_easy_strerror(code));
    }
}

static bool explain_refusal(const struct http *http, struct buf *body, struct error *error) {
    long status = status_of(http->curl);
    cJSON *answer = json_parse(buf_text(body), body->size, error);
    const char *message = json_get_string(json_get(answer, "error"), "message");
    if (message) {
        error_set(error, status >= 500 ? ERROR_UNREACHABLE : ERROR_REFUSED, "%s%s", message,
                  status == 401 ? " (use --token-file or SIMHEALTH_TOKEN)" : "");
    } else {
        error_set(error, ERROR_UNREACHABLE,
                  "%s answered with status %ld, and not as a simhealthd does", http_url(http),
                  status);
    }
    cJSON_Delete(answer);
    return false;
}

/* With a `silence_s` of 0 it waits for ever. */
static bool perform(struct http *http, const char *method, long silence_s, http_sink *sink,
                    void *context, struct error *error) {
    if (http->target.failed) {
        return error_no_memory(error);
    }
    struct transfer transfer = {
        .curl = http->curl, .sink = sink, .context = context, .error = error};
    curl_easy_setopt(http->curl, CURLOPT_URL, buf_text(&http->target));
    curl_easy_setopt(http->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(http->curl, CURLOPT_LOW_SPEED_TIME, silence_s);
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, &transfer);
    CURLcode code = curl_easy_perform(http->curl);
    bool ok = !transfer.sink_failed && (code == CURLE_OK || explain_failure(http, code, error)) &&
              (status_of(http->curl) == 200 || explain_refusal(http, &transfer.refusal, error));
    buf_free(&transfer.refusal);
    return ok;
}

static cJSON *request_json(struct http *http, const char *method, struct error *error) {
    struct buf body = {0};
    cJSON *answer = NULL;
    if (perform(http, method, ENDPOINT_SILENCE_S, http_to_buf, &body, error)) {
        answer = json_parse(buf_text(&body), body.size, error);
        if (!cJSON_IsObject(answer)) {
            cJSON_Delete(answer);
            answer = NULL;
            not_a_daemon(http, error);
        }
    }
    buf_free(&body);
    return answer;
}

cJSON *http_get(struct http *http, struct error *error) {
    return request_json(http, "GET", error);
}

cJSON *http_delete(struct http *http, struct error *error) {
    return request_json(http, "DELETE", error);
}

bool http_download(struct http *http, http_sink *sink, void *context, struct error *error) {
    return perform(http, "GET", 0, sink, context, error);
}

cJSON *http_get_run(struct http *http, const char *run, struct error *error) {
    http_run_path(http, run, "%s", "");
    cJSON *answer = http_get(http, error);
    if (answer && !json_get_string(answer, "id")) {
        cJSON_Delete(answer);
        not_a_daemon(http, error);
        return NULL;
    }
    return answer;
}

static void put_escaped(struct buf *out, const char *text) {
    char *escaped = curl_easy_escape(NULL, text, 0);
    buf_puts(out, escaped ? escaped : "");
    out->failed |= !escaped;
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

void http_parameter(struct http *http, const char *key, const char *value) {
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

const struct option http_filter_options[] = {
    {.name = "name", .kind = OPTION_TEXT, .value = "NAME", .help = "only runs of this name"},
    {.name = "tag",
     .kind = OPTION_PAIR,
     .value = "KEY=VALUE",
     .help = "only runs with this tag",
     .repeats = true},
    {0},
};

void http_filter_parameters(struct http *http, const struct args *args) {
    http_parameter(http, "name", args_text(args, "name"));
    const char *pair = NULL;
    for (size_t i = 0; (pair = args_text_at(args, "tag", i)); i++) {
        struct buf filter = {0};
        int length = (int)strcspn(pair, "=");
        buf_printf(&filter, "%.*s:%s", length, pair, pair + length + 1);
        http_parameter(http, "tag", buf_text(&filter));
        http->target.failed |= filter.failed;
        buf_free(&filter);
    }
}

bool http_each(struct http *http, const char *plural, uint64_t limit,
               void (*visit)(void *context, const cJSON *row), void *context, struct error *error) {
    size_t path_size = http->target.size;
    cJSON *page = NULL;
    for (bool more = true; more && limit > 0;) {
        http->target.size = path_size;
        add_integer(http, "limit", limit < PAGE_ROWS ? (int64_t)limit : PAGE_ROWS);
        http_parameter(http, "cursor", json_get_string(page, "next_cursor"));
        cJSON_Delete(page);
        page = http_get(http, error);
        const cJSON *rows = json_get(page, plural);
        if (!cJSON_IsArray(rows)) {
            bool answered = page != NULL;
            cJSON_Delete(page);
            return answered && not_a_daemon(http, error);
        }
        for (const cJSON *row = rows->child; row && limit > 0; row = row->next, limit--) {
            visit(context, row);
        }
        more = rows->child && json_get_string(page, "next_cursor");
    }
    cJSON_Delete(page);
    return true;
}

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

/* A proxy that the environment names would look for this machine's daemon on its own. */
static bool is_loopback(CURLU *url) {
    char *host = NULL;
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    bool loopback = host && (strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
                             strncmp(host, "127.", 4) == 0);
    curl_free(host);
    return loopback;
}

static bool set_url(struct http *http, const char *text, struct error *error) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '/') {
        length--;
    }
    buf_printf(&http->url, "%s%.*s", strstr(text, "://") ? "" : "http://", (int)length, text);
    const char *whole = buf_text(&http->url);
    CURLU *url = curl_url();
    bool ok = url && (strncmp(whole, "http://", 7) == 0 || strncmp(whole, "https://", 8) == 0) &&
              !strpbrk(whole, "?#") && curl_url_set(url, CURLUPART_URL, whole, 0) == CURLUE_OK;
    if (ok && is_loopback(url)) {
        curl_easy_setopt(http->curl, CURLOPT_PROXY, "");
    }
    curl_url_cleanup(url);
    return ok ||
           error_set(error, ERROR_BAD_USAGE, "'%s' is not a URL such as http://HOST:7451", text);
}

static bool set_token(struct http *http, const char *token, struct error *error) {
    if (!*token) {
        return true;
    }
    struct buf header = {0};
    buf_printf(&header, "Authorization: Bearer %s", token);
    http->headers = header.failed ? NULL : curl_slist_append(NULL, buf_text(&header));
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
    buf_free(&header);
    return http->headers || error_no_memory(error);
}

static bool open_http(struct http *http, const struct args *args, struct error *error) {
    CURL *curl = http->curl = curl_easy_init();
    if (!curl) {
        return error_no_memory(error);
    }
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "simhealth/" SIMHEALTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    /* A run may be named "..". */
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)ENDPOINT_CONNECT_S);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    /* libcurl leaves this variable to its caller; it is how the curl program finds a private CA. */
    const char *authorities = getenv("CURL_CA_BUNDLE");
    if (authorities && *authorities) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    }
    struct endpoint endpoint;
    return endpoint_from_args(&endpoint, args, error) && set_url(http, endpoint.url, error) &&
           set_token(http, endpoint.token, error);
}

int http_command(const struct args *args, int (*body)(struct http *http, const struct args *args)) {
    struct http http = {0};
    struct error error;
    int status = open_http(&http, args, &error) ? body(&http, args) : print_error(&error);
    curl_easy_cleanup(http.curl);
    curl_slist_free_all(http.headers);
    buf_free(&http.url);
    buf_free(&http.target);
    return status;
}
