#include "api/server.h"
#include "api/views/views.h"

#define PAGED " limit cursor"
#define RUN "/v1/runs/{run}"
#define GROUP "/v1/groups/{group}"
#define FILTERS "name engine host tag flag worst_status state since until search words"
#define WORLD RUN "/worlds/{world}"
/* The usual route: any reader may GET it, and a view writes its JSON. */
#define VIEW(path, parameters, view)                                                               \
    { "GET", path, parameters, ROLE_READ, handle_view, view }
/* What can be asked of one run and of a group alike. */
#define EXPERIMENT_VIEWS(root)                                                                     \
    VIEW(root, "", view_summary),                                                                  \
        VIEW(root "/episodes", "world flag worst_status order" PAGED, view_episodes),              \
        VIEW(root "/open_episodes", "flag worst_status" PAGED, view_open_episodes),                \
        VIEW(root "/pairs", "limit cursor", view_pairs), VIEW(root "/trend", "", view_trend),      \
        VIEW(root "/outcomes", "", view_outcomes)

const struct route routes[] = {
    VIEW("/v1/runs", FILTERS " group count" PAGED, view_runs),
    VIEW("/v1/groups", FILTERS " count" PAGED, view_groups),
    EXPERIMENT_VIEWS(RUN),
    EXPERIMENT_VIEWS(GROUP),
    VIEW(RUN "/worlds", "status flag" PAGED, view_worlds),
    VIEW(RUN "/grid", "flag", view_grid),
    VIEW(WORLD, "episode", view_world),
    VIEW(WORLD "/timeline", "episode", view_timeline),
    VIEW(WORLD "/incident", "episode", view_incident),
    VIEW("/v1/tags", "limit cursor", view_tags),
    VIEW("/v1/hosts", "limit cursor", view_hosts),
    VIEW("/v1/events", "run order" PAGED, view_events),
    VIEW("/v1/compare", "metric! rows! cols " FILTERS, view_compare),
    VIEW("/v1/causes", "part run group " FILTERS PAGED, view_causes),
    {"DELETE", RUN, "dry_run", ROLE_WRITE, handle_delete, NULL},
    /* Never POST, which a browser lets any web page send to a daemon that has no tokens. */
    {"PUT", RUN "/close", "dry_run", ROLE_WRITE, handle_close, NULL},
    {"PUT", RUN "/pin", "note", ROLE_WRITE, handle_pin, NULL},
    {"DELETE", RUN "/pin", "", ROLE_WRITE, handle_unpin, NULL},
    {"GET", WORLD "/incident.glb", "episode! flag", ROLE_READ, handle_clip, NULL},
    {"GET", WORLD "/attachment", "episode! name!", ROLE_READ, handle_attachment, NULL},
    {"GET", "/v1/events/stream", "run cursor", ROLE_READ, handle_stream, NULL},
    {"GET", "/v1/backup", "", ROLE_WRITE, handle_backup, NULL},
    {"GET", "/v1/daemon", "", ROLE_READ, handle_daemon, NULL},
    {"GET", "/healthz", "", ROLE_NONE, handle_health, NULL},
    {"GET", "/metrics", "", ROLE_READ, handle_metrics, NULL},
    {0},
};
