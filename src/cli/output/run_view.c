#include "cli/output/run_view.h"

#include "base/minmax.h"
#include "cli/output/world_view.h"
#include "collect/replay/replay.h"

#include <limits.h>
#include <math.h>

/* An incident lists its contacts deepest first, and the first few tell the story. */
#define MAX_CONTACT_ROWS 8
/* This keeps a group's report to about one screen. --all lifts it. */
#define MAX_RUN_ROWS 16
/* Of a group's hosts, on one line. */
#define MAX_HOST_NAMES 3

static bool is_group(const cJSON *summary) {
    return json_get(summary, "runs") != NULL;
}

void run_view_counts(const cJSON *object, double counts[STATUS_COUNT]) {
    for (int status = 0; status < STATUS_COUNT; status++) {
        /* fmax turns an absent count, NaN, into 0. */
        counts[status] = fmax(0, json_get_number(object, status_names[status]));
    }
}

static void add_tags(struct text_table *table, const cJSON *tags) {
    struct buf text = {0};
    const cJSON *tag = NULL;
    cJSON_ArrayForEach(tag, tags) {
        if (tag->string && cJSON_IsString(tag)) {
            view_put_item(&text, "  ", "%s=%s", tag->string, tag->valuestring);
        }
    }
    if (text.size) {
        text_table_text(table, STYLE_DIM, "Tags");
        text_table_text(table, STYLE_PLAIN, buf_text(&text));
    }
    buf_free(&text);
}

static void add_policy(struct text_table *table, const cJSON *policy) {
    static const char *const lists[][2] = {{"overrides", "override"}, {"fits", "fit"}};
    struct buf text = {0};
    buf_printf(&text, "%s profile", view_text(policy, "profile"));
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        int count = cJSON_GetArraySize(json_get(policy, lists[i][0]));
        if (count) {
            buf_printf(&text, ", %d %s%s", count, lists[i][1], view_plural(count));
        }
    }
    text_table_text(table, STYLE_DIM, "Policy");
    text_table_text(table, STYLE_PLAIN, buf_text(&text));
    buf_free(&text);
}

static void pin_cell(struct text_table *table, const cJSON *summary) {
    const char *note = json_get_string(summary, "note");
    if (!note && cJSON_IsTrue(json_get(summary, "pinned"))) {
        note = "yes";
    }
    text_table_text(table, STYLE_PLAIN, note);
}

const struct view_column *run_view_pin_columns(const cJSON *summaries) {
    static const struct view_column columns[] = {{"PINNED", .cell = pin_cell}, {0}};
    for (const cJSON *summary = summaries->child; summary; summary = summary->next) {
        if (cJSON_IsTrue(json_get(summary, "pinned"))) {
            return columns;
        }
    }
    return columns + 1;
}

static bool has_host(const cJSON *summary) {
    return json_get(summary, "host") || cJSON_GetArraySize(json_get(summary, "hosts")) > 0;
}

static void host_cell(struct text_table *table, const cJSON *summary) {
    const cJSON *hosts = json_get(summary, "hosts");
    int count = cJSON_GetArraySize(hosts);
    struct buf names = {0};
    for (int i = 0; i < smaller(count, MAX_HOST_NAMES); i++) {
        const char *name = cJSON_GetStringValue(cJSON_GetArrayItem(hosts, i));
        view_put_item(&names, ", ", "%s", name ? name : "-");
    }
    if (count > MAX_HOST_NAMES) {
        buf_printf(&names, " and %d more", count - MAX_HOST_NAMES);
    }
    text_table_text(table, STYLE_PLAIN, count ? buf_text(&names) : view_text(summary, "host"));
    buf_free(&names);
}

const struct view_column *run_view_host_columns(const cJSON *summaries) {
    static const struct view_column columns[] = {{"HOST", .cell = host_cell}, {0}};
    return has_host(summaries->child) ? columns : columns + 1;
}

static void damage_cell(struct text_table *table, const cJSON *summary) {
    text_table_text(table, STYLE_BAD, json_get_string(summary, "damage"));
}

const struct view_column *run_view_damage_columns(const cJSON *summaries) {
    static const struct view_column columns[] = {{"DAMAGED", .cell = damage_cell}, {0}};
    for (const cJSON *summary = summaries->child; summary; summary = summary->next) {
        if (json_get(summary, "damage")) {
            return columns;
        }
    }
    return columns + 1;
}

void run_view_print_heading(const cJSON *summary) {
    const char *name = json_get_string(summary, "name");
    const char *status = view_text(summary, "status");
    const char *worst = view_text(summary, "worst_status");
    print_part(STYLE_BOLD, "%s %s", is_group(summary) ? "Group" : "Run", view_text(summary, "id"));
    if (name) {
        print_part(STYLE_BOLD, " (%s)", name);
    }
    print_part(STYLE_PLAIN, ": %s, ", view_text(summary, "state"));
    print_part(print_health_style(status), "%s", status);
    if (strcmp(status, worst) != 0) {
        print_part(STYLE_PLAIN, ", at worst ");
        print_part(print_health_style(worst), "%s", worst);
    }
    print_newline();

    struct text_table table = {.indent = 2};
    text_table_column(&table, ALIGN_LEFT, "");
    text_table_column(&table, ALIGN_LEFT, "");
    if (cJSON_IsTrue(json_get(summary, "pinned"))) {
        text_table_text(&table, STYLE_DIM, "Pinned");
        pin_cell(&table, summary);
    }
    if (json_get(summary, "damage")) {
        text_table_text(&table, STYLE_DIM, "Damaged");
        damage_cell(&table, summary);
    }
    if (has_host(summary)) {
        text_table_text(&table, STYLE_DIM, is_group(summary) ? "Hosts" : "Host");
        host_cell(&table, summary);
    }
    if (json_get_string(summary, "owner")) {
        text_table_text(&table, STYLE_DIM, "Owner");
        view_text_cell(&table, json_get(summary, "owner"));
    }
    text_table_text(&table, STYLE_DIM, "Opened (UTC)");
    view_time_cell(&table, json_get(summary, "opened_at"));
    if (json_get(summary, "closed_at")) {
        text_table_text(&table, STYLE_DIM, "Closed");
        view_time_cell(&table, json_get(summary, "closed_at"));
    } else {
        text_table_text(&table, STYLE_DIM, "Last heard");
        view_time_cell(&table, json_get(summary, "active_at"));
    }
    text_table_text(&table, STYLE_DIM, "Engine");
    view_text_cell(&table, json_get(summary, "engine"));
    add_policy(&table, json_get(summary, "policy"));
    add_tags(&table, json_get(summary, "tags"));
    double frames = json_get_number(summary, "frames");
    double contacts = json_get_number(summary, "contacts");
    text_table_text(&table, STYLE_DIM, "Judged");
    text_table_cell(&table, STYLE_PLAIN, "%.0f frame%s, %.0f contact%s", frames,
                    view_plural(frames), contacts, view_plural(contacts));
    text_table_text(&table, STYLE_DIM, "Seen");
    view_flags_cell(&table, json_get(summary, "seen_flags"));
    text_table_print(&table);
}

static const struct view_column run_columns[] = {
    {"RUN", "id", .cell = view_text_cell},
    {"STATE", "state", .cell = view_state_cell},
    {"WORLDS", "worlds", .scale = 1},
    {"EPISODES", "episodes", .scale = 1},
    {"FAILED", "INVALID", .within = "episode_counts", .scale = 1},
    {"WORST", "worst_status", .cell = view_health_cell},
    {"SEEN", "seen_flags", .cell = view_flags_cell},
    {0},
};

void run_view_print_runs(const cJSON *runs, bool all) {
    double counts[STATUS_COUNT] = {0};
    struct text_table table = {.indent = 2};
    const struct view_column *pins = run_view_pin_columns(runs);
    const struct view_column *hosts = run_view_host_columns(runs);
    view_add_columns(&table, run_columns);
    view_add_columns(&table, hosts);
    view_add_columns(&table, pins);
    int total = 0;
    for (int status = STATUS_COUNT - 1; status >= 0; status--) {
        for (const cJSON *run = runs->child; run; run = run->next) {
            if ((int)view_status(run, "worst_status") != status) {
                continue;
            }
            counts[status]++;
            if (++total <= MAX_RUN_ROWS || all) {
                view_add_row(&table, run_columns, run);
                view_add_row(&table, hosts, run);
                view_add_row(&table, pins, run);
            }
        }
    }
    worlds_view_print_counts("run", counts);
    text_table_print(&table);
    if (total > MAX_RUN_ROWS && !all) {
        print_line(STYLE_DIM, "  These are the worst %d; --all lists every run.", MAX_RUN_ROWS);
    }
}

/* A pair that was flagged without a depth, as with CREEP, has 0. */
static void pair_depth_cell(struct text_table *table, const cJSON *value) {
    double depth_m = cJSON_GetNumberValue(value);
    text_table_number(table, STYLE_PLAIN, 3, depth_m > 0 ? 1e3 * depth_m : NAN);
}

static const struct view_column pair_columns[] = {
    {"WORST PAIRS", .cell = view_pair_cell},
    {"EPISODES", "episodes", .scale = 1},
    {"SHARE (%)", "share", .scale = 100, .decimals = 1},
    {"FAILED", "failed_episodes", .scale = 1},
    {"DEPTH (mm)", "depth_m", .cell = pair_depth_cell, .scale = 1e3},
    {"FLAGS", "flags", .cell = view_flags_cell},
    {0},
};

static void ended_cell(struct text_table *table, const cJSON *value) {
    if (value) {
        view_time_cell(table, value);
    } else {
        text_table_text(table, STYLE_PLAIN, "not ended");
    }
}

static void print_failed_episodes(const cJSON *failed, bool with_run) {
    static const struct view_column when[] = {
        {"LATEST FAILURES (UTC)", "ended_at", .cell = ended_cell},
        {0},
    };
    static const struct view_column run[] = {{"RUN", "run", .cell = view_text_cell}, {0}};
    static const struct view_column none[] = {{0}};
    static const struct view_column what[] = {
        {"WORLD", "world", .scale = 1},
        {"EPISODE", "episode", .scale = 1},
        {"TIME (s)", "t_s", .within = "failure", .scale = 1, .decimals = 4},
        {"FLAG", "flag", .within = "failure", .cell = view_health_cell},
        {"PAIR", "failure", .cell = view_pair_cell},
        {0},
    };
    const struct view_column *const parts[] = {when, with_run ? run : none, what};
    struct text_table table = {.indent = 2};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        view_add_columns(&table, parts[i]);
    }
    for (const cJSON *episode = failed->child; episode; episode = episode->next) {
        for (size_t i = 0; i < COUNT_OF(parts); i++) {
            view_add_row(&table, parts[i], episode);
        }
    }
    text_table_print(&table);
}

void run_view_print_episodes(const cJSON *summary, const cJSON *failed, const cJSON *pairs) {
    double counts[STATUS_COUNT];
    run_view_counts(json_get(summary, "episode_counts"), counts);
    print_newline();
    worlds_view_print_counts("ended episode", counts);
    if (pairs->child) {
        view_print_table(2, pair_columns, pairs, INT_MAX);
    }
    if (failed->child) {
        print_newline();
        print_failed_episodes(failed, is_group(summary));
    }
}

void run_view_print_latest(const cJSON *summary, const cJSON *episode, const char *flag) {
    enum style style = flag ? STYLE_WARN : STYLE_BAD;
    print_newline();
    print_part(style, "The latest");
    if (flag) {
        print_part(style, " with %s", flag);
    }
    print_part(style, ", episode %.0f of world %.0f", json_get_number(episode, "episode"),
               json_get_number(episode, "world"));
    if (is_group(summary)) {
        print_part(style, " in run %s", view_text(episode, "run"));
    }
    print_line(style, ":");
    world_view_print_remedy(episode);
}

static void yes_or_no_cell(struct text_table *table, const cJSON *value) {
    if (value) {
        text_table_text(table, STYLE_PLAIN, cJSON_IsTrue(value) ? "yes" : "no");
    } else {
        view_text_cell(table, NULL);
    }
}

void run_view_print_incident(const cJSON *incident) {
    static const struct view_column columns[] = {
        {"PAIR", .cell = view_pair_cell},
        {"DEPTH (mm)", "depth_m", .scale = 1e3, .decimals = 3},
        {"CLOSING (m/s)", "closing_m_s", .scale = 1, .decimals = 3},
        {"FORCE (N)", "force_n", .scale = 1, .decimals = 1},
        {"ACTIVE", "active", .cell = yes_or_no_cell},
        {0},
    };
    const cJSON *contacts = json_get(incident, "contacts");
    int rows = smaller(cJSON_GetArraySize(contacts), MAX_CONTACT_ROWS);
    if (rows == 0) {
        return;
    }
    print_newline();
    print_line(STYLE_BOLD, "The failing frame's deepest contacts (%d of %.0f):", rows,
               json_get_number(incident, "contact_count"));
    view_print_table(2, columns, contacts, rows);
}

void run_view_print_replay_command(const cJSON *incident) {
    const cJSON *attachment = NULL;
    cJSON_ArrayForEach(attachment, json_get(incident, "attachments")) {
        if (view_is(attachment, "name", REPLAY_STATES_NAME) && json_get(attachment, "url")) {
            /* With a folder, it is of use even if another MuJoCo release recorded the failure. */
            print_line(STYLE_PLAIN,
                       "Replay: simhealth replay %s --world %.0f --episode %.0f --out failure",
                       view_text(incident, "run"), json_get_number(incident, "world"),
                       json_get_number(incident, "episode"));
            print_line(STYLE_PLAIN, "Try remedies: simhealth fix %s --world %.0f --episode %.0f",
                       view_text(incident, "run"), json_get_number(incident, "world"),
                       json_get_number(incident, "episode"));
        }
    }
}
