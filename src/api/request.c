#include "api/request.h"

#include "base/clock.h"
#include "base/text.h"

#include <assert.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum kind {
    KIND_TEXT,
    KIND_TAG,
    KIND_NUMBER, /* from `min` to `max` */
    KIND_CHOICE, /* one of `max` names */
    KIND_TIME,
};

struct parameter {
    const char *name;
    enum kind kind;
    size_t offset;
    int64_t min;
    int64_t max;
    const char *const *names;
};

static const char *const order_names[] = {[ORDER_OLDEST] = "oldest", [ORDER_NEWEST] = "newest"};
static const char *const truth_names[] = {"false", "true"};

#define AT(field) .offset = offsetof(struct query, field)

static const struct parameter parameters[] = {
    {"run", KIND_TEXT, AT(run)},
    {"group", KIND_TEXT, AT(group)},
    {"name", KIND_TEXT, AT(name)},
    {"search", KIND_TEXT, AT(search)},
    {"rows", KIND_TEXT, AT(rows)},
    {"cols", KIND_TEXT, AT(cols)},
    {"note", KIND_TEXT, AT(note)},
    {"engine", KIND_TEXT, AT(engine)},
    {"host", KIND_TEXT, AT(host)},
    {"words", KIND_TEXT, AT(words)},
    {"part", KIND_TEXT, AT(part)},
    {"tag", KIND_TAG, AT(tags)},
    {"world", KIND_NUMBER, AT(world), .max = STORE_MAX_NUMBER},
    {"episode", KIND_NUMBER, AT(episode), .max = STORE_MAX_NUMBER},
    {"cursor", KIND_NUMBER, AT(cursor), .max = STORE_MAX_NUMBER},
    {"limit", KIND_NUMBER, AT(limit), .min = 1, .max = 1000},
    {"flag", KIND_CHOICE, AT(flag), .max = FLAG_COUNT, .names = flag_names},
    {"status", KIND_CHOICE, AT(status), .max = STATUS_COUNT, .names = status_names},
    {"worst_status", KIND_CHOICE, AT(worst_status), .max = STATUS_COUNT, .names = status_names},
    {"state", KIND_CHOICE, AT(state), .max = RUN_STATE_COUNT, .names = run_state_names},
    {"metric", KIND_CHOICE, AT(metric), .max = METRIC_COUNT, .names = metric_names},
    {"order", KIND_CHOICE, AT(order), .max = COUNT_OF(order_names), .names = order_names},
    {"dry_run", KIND_CHOICE, AT(dry_run), .max = COUNT_OF(truth_names), .names = truth_names},
    {"count", KIND_CHOICE, AT(count), .max = COUNT_OF(truth_names), .names = truth_names},
    {"since", KIND_TIME, AT(since_us)},
    {"until", KIND_TIME, AT(until_us)},
};

_Static_assert(COUNT_OF(parameters) <= 32, "a set of them is a uint32_t");

#define refuse(error, ...) error_set(error, ERROR_BAD_PARAMETER, __VA_ARGS__)

static bool read_number(const struct parameter *parameter, const char *text, int64_t *out,
                        struct error *error) {
    size_t digits = strspn(text, "0123456789");
    int64_t value = strtoll(text, NULL, 10);
    if (digits && !text[digits] && value >= parameter->min && value <= parameter->max) {
        *out = value;
        return true;
    }
    if (parameter->max == STORE_MAX_NUMBER) {
        return refuse(error, "%s must be a whole number from 0, not \"%s\"", parameter->name, text);
    }
    return refuse(error, "%s must be a whole number from %" PRId64 " to %" PRId64 ", not \"%s\"",
                  parameter->name, parameter->min, parameter->max, text);
}

static void put_listed(struct buf *list, const char *name) {
    if (list->size) {
        buf_puts(list, ", ");
    }
    buf_puts(list, name);
}

static bool read_choice(const struct parameter *parameter, const char *text, int64_t *out,
                        struct error *error) {
    for (int64_t i = 0; i < parameter->max; i++) {
        if (strcmp(text, parameter->names[i]) == 0) {
            *out = i;
            return true;
        }
    }
    struct buf choices = {0};
    for (int64_t i = 0; i < parameter->max; i++) {
        put_listed(&choices, parameter->names[i]);
    }
    refuse(error, "%s must be one of %s, not \"%s\"", parameter->name, buf_text(&choices), text);
    buf_free(&choices);
    return false;
}

static bool read_time(const struct parameter *parameter, char *text, int64_t *out,
                      struct error *error) {
    /* The "+" of an offset that was not escaped has become a space. */
    size_t size = strlen(text);
    if (size > strlen("2000-01-01T00:00:00") + 5 && text[size - 6] == ' ') {
        text[size - 6] = '+';
    }
    if (clock_parse(text, out)) {
        return true;
    }
    return refuse(error, "%s must be a time like 2026-01-31T12:00:00Z or a date, not \"%s\"",
                  parameter->name, text);
}

static bool add_tag(struct query *query, const char *text, struct error *error) {
    if (!strchr(text, ':')) {
        return refuse(error, "tag must be KEY:VALUE, not \"%s\"", text);
    }
    if (query->tag_count == QUERY_MAX_TAGS) {
        return refuse(error, "tag may be given at most %d times", QUERY_MAX_TAGS);
    }
    query->tags[query->tag_count++] = text;
    return true;
}

static const struct parameter *find_parameter(const char *name, size_t size) {
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        if (strlen(parameters[i].name) == size && memcmp(parameters[i].name, name, size) == 0) {
            return &parameters[i];
        }
    }
    return NULL;
}

static uint32_t bit_of(const struct parameter *parameter) {
    assert(parameter);
    return 1U << (parameter - parameters);
}

bool request_set(struct query *query, const char *name, char *text, struct error *error) {
    const struct parameter *parameter = find_parameter(name, strlen(name));
    assert(parameter);
    void *field = (char *)query + parameter->offset;
    switch (parameter->kind) {
    case KIND_TAG:
        return add_tag(query, text, error);
    case KIND_NUMBER:
        return read_number(parameter, text, field, error);
    case KIND_CHOICE:
        return read_choice(parameter, text, field, error);
    case KIND_TIME:
        return read_time(parameter, text, field, error);
    default:
        *(const char **)field = text;
        return true;
    }
}

/* Undoes percent-encoding in place. `what` names the text in an error. */
static bool decode(char *text, bool plus_is_space, const char *what, struct error *error) {
    char *out = text;
    for (const char *in = text; *in; in++) {
        if (plus_is_space && *in == '+') {
            *out++ = ' ';
        } else if (*in != '%') {
            *out++ = *in;
        } else if (isxdigit((uint8_t)in[1]) && isxdigit((uint8_t)in[2])) {
            *out++ = (char)strtol((char[]){in[1], in[2], '\0'}, NULL, 16);
            in += 2;
        } else {
            return refuse(error, "%s has a %% without two hex digits; write %%25 for one", what);
        }
    }
    *out = '\0';
    size_t size = (size_t)(out - text);
    if (text_valid_prefix(text, size) != size) {
        return refuse(error, "%s must be UTF-8 without a NUL", what);
    }
    return true;
}

struct parameter_sets {
    uint32_t allowed;
    uint32_t required;
    uint32_t given;
};

static struct parameter_sets sets_of(const struct route *route) {
    struct parameter_sets sets = {0};
    for (const char *at = route->parameters; *at; at += strspn(at, " !")) {
        size_t size = strcspn(at, " !");
        uint32_t bit = bit_of(find_parameter(at, size));
        at += size;
        sets.allowed |= bit;
        if (*at == '!') {
            sets.required |= bit;
        }
    }
    return sets;
}

static bool refuse_unknown(const char *name, uint32_t allowed, struct error *error) {
    struct buf known = {0};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        if (allowed & bit_of(&parameters[i])) {
            put_listed(&known, parameters[i].name);
        }
    }
    refuse(error, "unknown parameter \"%s\"; this route takes %s", name,
           allowed ? buf_text(&known) : "none");
    buf_free(&known);
    return false;
}

static bool read_pair(char *pair, struct parameter_sets *sets, struct query *query,
                      struct error *error) {
    const char *name = pair;
    char *value = strchr(pair, '=');
    if (value) {
        *value++ = '\0';
    }
    if (!decode(pair, true, "a parameter's name", error)) {
        return false;
    }
    const struct parameter *parameter = find_parameter(name, strlen(name));
    if (!parameter || !(sets->allowed & bit_of(parameter))) {
        return refuse_unknown(name, sets->allowed, error);
    }
    if (!value || !*value) {
        return true;
    }
    if (sets->given & bit_of(parameter) && parameter->kind != KIND_TAG) {
        return refuse(error, "%s is given twice", name);
    }
    sets->given |= bit_of(parameter);
    if (!decode(value, true, name, error)) {
        return false;
    }
    return request_set(query, name, value, error);
}

static bool read_query_string(char *text, struct request *out, struct error *error) {
    struct parameter_sets sets = sets_of(out->route);
    for (char *pair; (pair = strsep(&text, "&"));) {
        if (*pair && !read_pair(pair, &sets, &out->query, error)) {
            return false;
        }
    }
    uint32_t missing = sets.required & ~sets.given;
    if (missing) {
        return refuse(error, "%s is required", parameters[__builtin_ctz(missing)].name);
    }
    return true;
}

/* The segments of a path that stand for {run}, {group} and {world}, or NULL. */
struct captures {
    char *run;
    char *group;
    char *world;
};

static bool matches(const char *pattern, char *path, struct captures *out) {
    *out = (struct captures){0};
    while (*pattern) {
        if (*pattern == '{' && *path && *path != '/') {
            if (strncmp(pattern, "{run}", strlen("{run}")) == 0) {
                out->run = path;
            } else if (strncmp(pattern, "{group}", strlen("{group}")) == 0) {
                out->group = path;
            } else {
                out->world = path;
            }
            pattern += strcspn(pattern, "/");
            path += strcspn(path, "/");
        } else if (*pattern++ != *path++) {
            return false;
        }
    }
    return *path == '\0';
}

static bool read_segment(char *segment, const char *name, struct query *query,
                         struct error *error) {
    if (!segment) {
        return true;
    }
    segment[strcspn(segment, "/")] = '\0';
    if (!decode(segment, false, name, error)) {
        return false;
    }
    return request_set(query, name, segment, error);
}

bool request_parse(const char *method, char *target, struct request *out, struct error *error) {
    *out = (struct request){.query = query_defaults};
    char *path = strsep(&target, "?");
    for (const struct route *route = routes; route->method; route++) {
        struct captures captures;
        if (!matches(route->path, path, &captures)) {
            continue;
        }
        if (strcmp(route->method, method) == 0) {
            out->route = route;
            if (!read_segment(captures.run, "run", &out->query, error)) {
                return false;
            }
            if (!read_segment(captures.group, "group", &out->query, error)) {
                return false;
            }
            if (!read_segment(captures.world, "world", &out->query, error)) {
                return false;
            }
            return read_query_string(target, out, error);
        }
        size_t size = strlen(out->allowed_methods);
        snprintf(out->allowed_methods + size, sizeof out->allowed_methods - size, "%s%s",
                 size ? ", " : "", route->method);
    }
    if (out->allowed_methods[0]) {
        return error_set(error, ERROR_METHOD_NOT_ALLOWED, "this route takes %s, not %s",
                         out->allowed_methods, method);
    }
    return error_set(error, ERROR_NOT_FOUND, "there is no route %s", path);
}
