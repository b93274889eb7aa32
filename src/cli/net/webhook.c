#include "cli/net/webhook.h"

#include "base/minmax.h"
#include "cli/net/http_transfer.h"
#include "cli/output/print.h"

#include <stdlib.h>
#include <unistd.h>

#define TIMEOUT_S 30L
#define FIRST_PAUSE_MS 250
#define LONGEST_PAUSE_MS 60000
/* A receiver that asks for a longer wait is asked again after this. */
#define LONGEST_RETRY_AFTER_S 3600
/* Of an answer, which from Slack is a word or two. */
#define SHOWN_ANSWER_BYTES 100

struct webhook {
    CURL *curl;
    struct curl_slist *headers;
    struct buf answer;
};

static size_t keep_answer(char *bytes, size_t one, size_t size, void *context) {
    struct buf *answer = context;
    buf_put(answer, bytes, smaller(size, SHOWN_ANSWER_BYTES - answer->size));
    return one * size;
}

struct webhook *webhook_open(const char *url, struct error *error) {
    struct webhook *webhook = calloc(1, sizeof *webhook);
    if (webhook) {
        webhook->curl = curl_easy_init();
        webhook->headers = curl_slist_append(NULL, "Content-Type: application/json");
    }
    if (!webhook || !webhook->curl || !webhook->headers) {
        webhook_close(webhook);
        error_no_memory(error);
        return NULL;
    }
    CURL *curl = webhook->curl;
    if (!http_prepare(curl, url)) {
        webhook_close(webhook);
        error_set(error, ERROR_BAD_USAGE,
                  "--post needs a URL that begins with https:// or http://");
        return NULL;
    }
    curl_easy_setopt(curl, CURLOPT_URL, url);
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, webhook->headers);
    curl_easy_setopt(curl, CURLOPT_TIMEOUT, TIMEOUT_S);
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, keep_answer);
    curl_easy_setopt(curl, CURLOPT_WRITEDATA, &webhook->answer);
    return webhook;
}

void webhook_close(struct webhook *webhook) {
    if (webhook) {
        curl_easy_cleanup(webhook->curl);
        curl_slist_free_all(webhook->headers);
        buf_free(&webhook->answer);
        free(webhook);
    }
}

/* Slack reads mentions and links between < and >, even with its markup switched off. */
static void put_body(struct buf *body, const char *text) {
    struct buf escaped = {0};
    for (; *text; text++) {
        if (*text == '&') {
            buf_puts(&escaped, "&amp;");
        } else if (*text == '<') {
            buf_puts(&escaped, "&lt;");
        } else if (*text == '>') {
            buf_puts(&escaped, "&gt;");
        } else {
            buf_put(&escaped, text, 1);
        }
    }
    json_begin_object(body, NULL);
    json_put_string(body, "text", buf_text(&escaped));
    json_put_bool(body, "mrkdwn", false);
    json_put_bool(body, "unfurl_links", false);
    json_end_object(body);
    body->failed |= escaped.failed;
    buf_free(&escaped);
}

/* ERROR_UNREACHABLE means that another try may succeed. */
static bool try_once(struct webhook *webhook, struct error *error) {
    buf_clear(&webhook->answer);
    CURLcode code = curl_easy_perform(webhook->curl);
    if (code != CURLE_OK) {
        return error_set(error, ERROR_UNREACHABLE, "cannot post to the webhook: %s",
                         curl_easy_strerror(code));
    }
    long status = 0;
    curl_easy_getinfo(webhook->curl, CURLINFO_RESPONSE_CODE, &status);
    if (status >= 200 && status < 300) {
        return true;
    }
    bool may_pass = status >= 500 || status == 408 || status == 429;
    /* An error page may repeat the URL, so only an answer that is one word is shown. */
    const char *answer = buf_text(&webhook->answer);
    bool is_word = *answer && !answer[strspn(answer, "abcdefghijklmnopqrstuvwxyz_")];
    return error_set(error, may_pass ? ERROR_UNREACHABLE : ERROR_REFUSED,
                     "the webhook answered with status %ld%s%s", status, is_word ? ": " : "",
                     is_word ? answer : "");
}

static bool deliver(struct webhook *webhook, struct error *error) {
    for (int pause_ms = FIRST_PAUSE_MS; !try_once(webhook, error);
         pause_ms = smaller(2 * pause_ms, LONGEST_PAUSE_MS)) {
        if (error->code != ERROR_UNREACHABLE) {
            return false;
        }
        if (pause_ms == FIRST_PAUSE_MS) {
            print_note("%s; trying again", error->message);
        }
        curl_off_t asked_s = 0;
        curl_easy_getinfo(webhook->curl, CURLINFO_RETRY_AFTER, &asked_s);
        int64_t wait_ms = larger(smaller(asked_s, LONGEST_RETRY_AFTER_S) * 1000, pause_ms);
        nanosleep(&(struct timespec){wait_ms / 1000, wait_ms % 1000 * 1000000}, NULL);
    }
    return true;
}

bool webhook_post(struct webhook *webhook, const char *text, struct error *error) {
    struct buf body = {0};
    put_body(&body, text);
    curl_easy_setopt(webhook->curl, CURLOPT_POSTFIELDS, buf_text(&body));
    bool posted = buf_check(&body, error) && deliver(webhook, error);
    buf_free(&body);
    return posted;
}
