#include "cli/net/http_transfer.h"

#include "cli/interrupt.h"
#include "cli/net/endpoint.h"
#include "cli/output/print.h"

#include <assert.h>
#include <stdlib.h>
#include <strings.h>

/* Of a body that is kept in memory, so that an endless answer cannot exhaust it. */
#define MAX_BODY_BYTES (1U << 30)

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
    if (body->failed) {
        return error_no_memory(error);
    }
    return true;
}

static long status_of(CURL *curl) {
    long status = 0;
    curl_easy_getinfo(curl, CURLINFO_RESPONSE_CODE, &status);
    return status;
}

static size_t on_body(char *bytes, size_t one, size_t size, void *context) {
    struct transfer *transfer = context;
    assert(one == 1);
    if (status_of(transfer->curl) == 200) {
        transfer->sink_failed = !transfer->sink(transfer->context, bytes, size, transfer->error);
    } else {
        transfer->sink_failed = !http_to_buf(&transfer->refusal, bytes, size, transfer->error);
    }
    return transfer->sink_failed ? 0 : size;
}

/* Stops the transfer at an interrupt. */
static int on_progress(void *context, curl_off_t a, curl_off_t b, curl_off_t c, curl_off_t d) {
    (void)context, (void)a, (void)b, (void)c, (void)d;
    return interrupt_pending();
}

bool http_not_a_daemon(const struct http *http, struct error *error) {
    return error_set(error, ERROR_UNREACHABLE, "%s is not the HTTP address of a simhealthd",
                     http_url(http));
}

static bool explain_failure(const struct http *http, CURLcode code, struct error *error) {
    if (code == CURLE_ABORTED_BY_CALLBACK) {
        return error_set(error, ERROR_INTERRUPTED, "interrupted");
    }
    if (code == CURLE_UNSUPPORTED_PROTOCOL) {
        return http_not_a_daemon(http, error);
    }
    const char *cause = curl_easy_strerror(code);
    long number = 0;
    curl_easy_getinfo(http->curl, CURLINFO_OS_ERRNO, &number);
    if (code == CURLE_COULDNT_CONNECT && number) {
        cause = strerror((int)number);
    }
    return error_set(error, ERROR_UNREACHABLE, "cannot reach the daemon at %s: %s", http_url(http),
                     cause);
}

static bool explain_refusal(struct http *http, struct buf *body, struct error *error) {
    long status = status_of(http->curl);
    cJSON *answer = json_parse(buf_text(body), body->size, error);
    const char *message = json_get_string(json_get(answer, "error"), "message");
    const char *code = json_get_string(json_get(answer, "error"), "code");
    if (code) {
        http->refusal = error_code_named(code);
    }
    if (message && status == 401) {
        error_set(error, ERROR_REFUSED, "%s (use --token-file or SIMHEALTH_TOKEN)", message);
    } else if (message) {
        error_set(error, status >= 500 ? ERROR_UNREACHABLE : ERROR_REFUSED, "%s", message);
    } else {
        error_set(error, ERROR_UNREACHABLE,
                  "%s answered with status %ld, and not as a simhealthd does", http_url(http),
                  status);
    }
    cJSON_Delete(answer);
    return false;
}

bool http_transfer(struct http *http, const char *method, long silence_s, http_sink *sink,
                   void *context, struct error *error) {
    http->refusal = ERROR_NONE;
    if (http->target.failed) {
        return error_no_memory(error);
    }
    assert(http->target.size > http->url.size); /* a path has been begun */
    struct transfer transfer = {
        .curl = http->curl, .sink = sink, .context = context, .error = error};
    curl_easy_setopt(http->curl, CURLOPT_URL, buf_text(&http->target));
    curl_easy_setopt(http->curl, CURLOPT_CUSTOMREQUEST, method);
    curl_easy_setopt(http->curl, CURLOPT_LOW_SPEED_TIME, silence_s);
    curl_easy_setopt(http->curl, CURLOPT_WRITEDATA, &transfer);
    CURLcode code = curl_easy_perform(http->curl);
    bool ok = true;
    if (transfer.sink_failed) {
        ok = false;
    } else if (code != CURLE_OK) {
        ok = explain_failure(http, code, error);
    } else if (status_of(http->curl) != 200) {
        ok = explain_refusal(http, &transfer.refusal, error);
    }
    buf_free(&transfer.refusal);
    return ok;
}

/* Such a URL must bypass any proxy, for which loopback would mean the proxy's own machine. */
static bool is_loopback(CURLU *url) {
    char *host = NULL;
    curl_url_get(url, CURLUPART_HOST, &host, 0);
    bool loopback = host && (strcmp(host, "localhost") == 0 || strcmp(host, "[::1]") == 0 ||
                             strncmp(host, "127.", 4) == 0);
    curl_free(host);
    return loopback;
}

bool http_prepare(CURL *curl, const char *text) {
    curl_easy_setopt(curl, CURLOPT_USERAGENT, "simhealth/" SIMHEALTH_VERSION);
    curl_easy_setopt(curl, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(curl, CURLOPT_CONNECTTIMEOUT, (long)ENDPOINT_CONNECT_S);
    /* libcurl leaves this variable to its caller; it is how the curl program finds a private CA. */
    const char *authorities = getenv("CURL_CA_BUNDLE");
    if (authorities && *authorities) {
        curl_easy_setopt(curl, CURLOPT_CAINFO, authorities);
    }
    bool is_http = strncmp(text, "http://", 7) == 0 || strncmp(text, "https://", 8) == 0;
    CURLU *url = curl_url();
    bool ok = is_http && curl_url_set(url, CURLUPART_URL, text, 0) == CURLUE_OK;
    if (ok && is_loopback(url)) {
        curl_easy_setopt(curl, CURLOPT_PROXY, "");
    }
    curl_url_cleanup(url);
    return ok;
}

bool http_was_not_found(const struct http *http) {
    return status_of(http->curl) == 404;
}

bool http_met_damage(const struct http *http) {
    return http->refusal == ERROR_CORRUPT || http->refusal == ERROR_RUN_DAMAGED ||
           http->refusal == ERROR_BAD_STATE || http->refusal == ERROR_BAD_POLICY;
}

void http_put_public_url(struct buf *out, const struct http *http) {
    const char *url = http_url(http);
    const char *host = strstr(url, "://") + 3;
    const char *at = memrchr(host, '@', strcspn(host, "/"));
    buf_put(out, url, (size_t)(host - url));
    buf_puts(out, at ? at + 1 : host);
}

static bool set_url(struct http *http, const char *text, struct error *error) {
    size_t length = strlen(text);
    while (length > 0 && text[length - 1] == '/') {
        length--;
    }
    if (!strstr(text, "://")) {
        buf_puts(&http->url, "http://");
    }
    buf_put(&http->url, text, length);
    const char *whole = buf_text(&http->url);
    if (strpbrk(whole, "?#") || !http_prepare(http->curl, whole)) {
        return error_set(error, ERROR_BAD_USAGE, "'%s' is not a URL such as http://HOST:7451",
                         text);
    }
    return true;
}

static bool set_token(struct http *http, const char *token, struct error *error) {
    if (!*token) {
        return true;
    }
    struct buf header = {0};
    buf_printf(&header, "Authorization: Bearer %s", token);
    if (!header.failed) {
        http->headers = curl_slist_append(NULL, buf_text(&header));
    }
    buf_free(&header);
    if (!http->headers) {
        return error_no_memory(error);
    }
    curl_easy_setopt(http->curl, CURLOPT_HTTPHEADER, http->headers);
    return true;
}

/* libcurl fixes the type of `line`. NOLINTNEXTLINE(readability-non-const-parameter) */
static size_t on_header(char *line, size_t size, size_t count, void *context) {
    static const char failing[] = "Simhealth-Store: failing";
    struct http *http = context;
    if (!http->said_store_is_failing && size * count >= strlen(failing) &&
        strncasecmp(line, failing, strlen(failing)) == 0) {
        http->said_store_is_failing = true;
        print_note("the daemon's store is failing, so this may be out of date; /healthz says why");
    }
    return size * count;
}

bool http_open(struct http *http, const struct args *args, struct error *error) {
    CURL *curl = http->curl = curl_easy_init();
    if (!curl) {
        return error_no_memory(error);
    }
    /* A run may be named "..". */
    curl_easy_setopt(curl, CURLOPT_PATH_AS_IS, 1L);
    curl_easy_setopt(curl, CURLOPT_LOW_SPEED_LIMIT, 1L);
    curl_easy_setopt(curl, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, on_body);
    curl_easy_setopt(curl, CURLOPT_HEADERFUNCTION, on_header);
    curl_easy_setopt(curl, CURLOPT_HEADERDATA, http);
    curl_easy_setopt(curl, CURLOPT_XFERINFOFUNCTION, on_progress);
    curl_easy_setopt(curl, CURLOPT_NOPROGRESS, 0L);
    struct endpoint endpoint;
    if (!endpoint_from_args(&endpoint, args, error) || !set_url(http, endpoint.url, error)) {
        return false;
    }
    return set_token(http, endpoint.token, error);
}

void http_close(struct http *http) {
    curl_easy_cleanup(http->curl);
    curl_slist_free_all(http->headers);
    buf_free(&http->url);
    buf_free(&http->target);
}
