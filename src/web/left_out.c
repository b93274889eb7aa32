#include "web/assets.h"

static const unsigned char notice[] =
    "This simhealthd was built without its dashboard (-Ddashboard=false).\n"
    "The API under /v1, /metrics and /healthz work as usual.\n";

const struct web_asset web_assets[] = {
    {"/", "text/plain; charset=utf-8", notice, sizeof notice - 1},
};
const size_t web_asset_count = 1;
