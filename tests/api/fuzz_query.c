/* libFuzzer target: a request's path and query string. */
#include "api/request.h"

#include "base/text.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void require(bool holds) {
    if (!holds) {
        abort();
    }
}

static bool is_text(const char *text) {
    return !text || text_valid_prefix(text, strlen(text)) == strlen(text);
}

static bool is_choice(int64_t value, int64_t count) {
    return value >= STORE_ANY && value < count;
}

/* What the store counts on, since it indexes tables with these. */
static void check_query(const struct query *query) {
    require(is_text(query->run) && is_text(query->group) && is_text(query->name) &&
            is_text(query->search) && is_text(query->rows) && is_text(query->cols));
    require(is_text(query->part) && is_text(query->engine) && is_text(query->words));
    require(query->tag_count <= QUERY_MAX_TAGS);
    for (size_t i = 0; i < query->tag_count; i++) {
        require(is_text(query->tags[i]) && strchr(query->tags[i], ':'));
    }
    require(is_choice(query->flag, FLAG_COUNT) && is_choice(query->status, STATUS_COUNT) &&
            is_choice(query->worst_status, STATUS_COUNT) &&
            is_choice(query->metric, METRIC_COUNT) && is_choice(query->state, RUN_STATE_COUNT));
    require(is_choice(query->world, INT64_MAX) && is_choice(query->episode, INT64_MAX) &&
            is_choice(query->cursor, INT64_MAX) && query->limit >= 1 && query->limit <= 1000);
}

static void parse(const char *method, const char *prefix, const uint8_t *data, size_t size) {
    struct buf text = {0};
    buf_puts(&text, prefix);
    buf_put(&text, data, size);
    /* Of exactly its length, so that a read past the end shows. */
    char *target = strdup(buf_text(&text));
    buf_free(&text);
    struct request request;
    struct error error;
    if (request_parse(method, target, &request, &error)) {
        require(request.route != NULL);
        check_query(&request.query);
    } else {
        require(error.code && error.message[0] && is_text(error.message));
    }
    free(target);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const char *const prefixes[] = {
        "",
        "/v1/runs/",
        "/v1/groups/",
        "/v1/runs?",
        "/v1/runs?since=",
        "/v1/causes?",
        "/v1/runs/r/episodes?",
        "/v1/runs/r/worlds/",
        "/v1/runs/r/worlds/0/attachment?",
        "/v1/compare?metric=lean_ratio&",
    };
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        parse("GET", prefixes[i], data, size);
    }
    parse("DELETE", "", data, size);
    return 0;
}
