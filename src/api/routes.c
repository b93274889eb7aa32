#include "api/server.h"
#include "api/views/views.h"

#define PAGED " limit cursor"
#define RUN "/v1/runs/{run}"
#define WORLD RUN "/worlds/{world}"
/* The usual route: any reader may GET it, and a view writes its JSON. */
#define VIEW(path, parameters, view)                                                               \
    { "GET", path, parameters, ROLE_READ, handle_view, view }

const struct route routes[] = {
    VIEW("/v1/runs", "name tag flag worst_status state since until search" PAGED, view_runs),
    VIEW(RUN, "", view_run),
    VIEW(RUN "/worlds", "status flag" PAGED, view_worlds),
    VIEW(RUN "/grid", "", view_grid),
    VIEW(RUN "/episodes", "world flag worst_status order" PAGED, view_episodes),
    VIEW(RUN "/pairs", "limit cursor", view_pairs),
    VIEW(RUN "/trend", "", view_trend),
    VIEW(WORLD, "episode", view_world),
    VIEW(WORLD "/timeline", "episode", view_timeline),
    VIEW(WORLD "/incident", "episode", view_incident),
    VIEW("/v1/tags", "limit cursor", view_tags),
    VIEW("/v1/events", "run order" PAGED, view_events),
    VIEW("/v1/compare", "metric! rows! cols name tag", view_compare),
    {"DELETE", RUN, "", ROLE_WRITE, handle_delete, NULL},
    {"GET", WORLD "/attachment", "episode! name!", ROLE_READ, handle_attachment, NULL},
    {"GET", "/v1/events/stream", "run cursor", ROLE_READ, handle_stream, NULL},
    {"GET", "/v1/backup", "", ROLE_WRITE, handle_backup, NULL},
    {"GET", "/healthz", "", ROLE_NONE, handle_health, NULL},
    {"GET", "/metrics", "", ROLE_READ, handle_metrics, NULL},
    {0},
};
