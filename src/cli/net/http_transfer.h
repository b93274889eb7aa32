/* The libcurl side of http.h: one connection, and moving one request and its answer over it. */
#pragma once

#include "cli/net/http.h"

#include <curl/curl.h>

/* Starts as {0}. */
struct http {
    CURL *curl;
    struct curl_slist *headers;
    struct buf url;
    struct buf target;       /* the URL, the path and the query */
    enum error_code refusal; /* the daemon's code for the latest request, if it gave one */
    bool said_store_is_failing;
};

/* Sets up a handle for requests to a URL. False if that is not one of HTTP or HTTPS. */
bool http_prepare(CURL *curl, const char *text);
/* Checks the URL and the token, but does not connect yet. Call http_close either way. */
bool http_open(struct http *http, const struct args *args, struct error *error);
void http_close(struct http *http);
/* Requests `target`, and gives a 200's body to `sink`. A `silence_s` of 0 waits for ever. */
bool http_transfer(struct http *http, const char *method, long silence_s, http_sink *sink,
                   void *context, struct error *error);
/* Sets the error for an answer that no simhealthd would give. Returns false. */
bool http_not_a_daemon(const struct http *http, struct error *error);
