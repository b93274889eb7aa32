#include "collect/gauges/subjects.h"

#include "base/text.h"
#include "client/private_api.h"
#include "collect/collector.h"

#include <assert.h>

static const struct array *name_addresses(const struct model_arrays *model, enum part_kind kind) {
    switch (kind) {
    case PART_JOINT:
        return &model->name_jntadr;
    case PART_EQUALITY:
        return &model->name_eqadr;
    case PART_ACTUATOR:
        return &model->name_actuatoradr;
    default:
        assert(kind == PART_BODY);
        return &model->name_bodyadr;
    }
}

static const char *body_name(const struct part_names *names, int64_t body) {
    return (uint64_t)body < names->body_count ? names->bodies[body] : NULL;
}

simhealth_part gauge_describe_subject(const struct part_names *names,
                                      const struct model_arrays *model, enum part_kind kind,
                                      uint32_t id, struct buf *name) {
    simhealth_part part = {.kind = (simhealth_kind)kind};
    const char *given = model_given_name(model, name_addresses(model, kind), id);
    const char *stem = part_kind_names[kind];
    if (kind == PART_BODY) {
        given = body_name(names, id);
    } else if (kind == PART_JOINT) {
        int64_t body = array_integer_or(&model->jnt_bodyid, 0, id, -1);
        part.body = body_name(names, body);
        stem = part.body ? part.body : stem;
        id -= (uint32_t)array_integer_or(&model->body_jntadr, 0, body, 0);
    }
    if (given) {
        buf_put(name, given, text_valid_prefix(given, strnlen(given, NAME_MAX_BYTES)));
    }
    if (name->size == 0) {
        buf_printf(name, "%s#%u", stem, id);
    }
    part.name = buf_text(name);
    return part;
}

static uint32_t declare(struct collector *collector, const struct model_arrays *model,
                        enum part_kind kind, uint32_t id) {
    struct buf name = {0};
    simhealth_part part =
        gauge_describe_subject(&collector->declared.names, model, kind, id, &name);
    uint32_t index = PART_NONE;
    if (!name.failed && simhealth_set_parts(collector->run, &part, 1, NULL)) {
        index = parts_find_kind(judge_parts(client_judge(collector->run)), part.name, kind);
    }
    buf_free(&name);
    return index;
}

bool gauge_find_subject(struct collector *collector, const struct model_arrays *model,
                        enum part_kind kind, uint32_t id, uint32_t *index) {
    *index = SIMHEALTH_NO_PART;
    if (id == GAUGE_NO_ID) {
        return true;
    }
    if (part_family(kind) == PART_RIGID) {
        assert(id < collector->cache->part_count);
        *index = collector->run_parts ? collector->run_parts[id] : id;
        return true;
    }
    struct table *subjects = &collector->gauge_output.subjects;
    uint64_t key = (uint64_t)kind << 32 | id;
    *index = table_get(subjects, key);
    if (*index == TABLE_NONE && model) {
        *index = declare(collector, model, kind, id);
        /* Without memory it is only declared again the next time. */
        table_put(subjects, key, *index);
    }
    return *index != SIMHEALTH_NO_PART;
}

void gauge_list_subjects(struct buf *out, const struct collector *collector,
                         const struct policy *policy) {
    const struct model_arrays *model = &collector->cache->model;
    uint32_t kinds = 0;
    for (uint32_t i = 0; i < policy->override_count; i++) {
        kinds |= override_subjects(&policy->overrides[i]);
    }
    for (enum part_kind kind = PART_JOINT; kind < PART_KIND_COUNT; kind++) {
        size_t count = kinds >> kind & 1 ? name_addresses(model, kind)->rows : 0;
        for (uint32_t id = 0; id < count && buf_reserve(out, sizeof(simhealth_part)); id++) {
            struct buf name = {0};
            simhealth_part part =
                gauge_describe_subject(&collector->declared.names, model, kind, id, &name);
            part.name = buf_take_text(&name);
            buf_put(out, &part, sizeof part);
            out->failed |= !part.name;
        }
    }
}

void gauge_free_subjects(struct buf *parts, size_t first) {
    const simhealth_part *items = (const simhealth_part *)parts->data;
    for (size_t i = first; i < parts->size / sizeof *items; i++) {
        free((char *)items[i].name);
    }
    buf_free(parts);
}
