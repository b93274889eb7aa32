/* The dashboard's files, embedded at build. They hold no data, so they need no token. */
#pragma once

#include <stddef.h>

struct web_asset {
    const char *path; /* "/" for the page itself; its views differ only after the '#' */
    const char *content_type;
    const unsigned char *bytes;
    size_t size;
};

/* Built without the dashboard, the table holds only a "/" that says so. */
extern const struct web_asset web_assets[];
extern const size_t web_asset_count;
