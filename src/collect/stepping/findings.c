/* Shows each step of an instance to its lookout, and gives the run what that finds. */
#include "collect/stepping/instance.h"

#include "base/table.h"

#include <stdatomic.h>
#include <stdio.h>

bool instance_start_lookout(const struct collector *collector, struct instance *instance) {
    const struct collect_instance *bound = &instance->bound;
    struct engine_instance watched = {&collector->engine,   bound->model,
                                      bound->data,          bound->model_arrays,
                                      bound->detail_arrays, bound->data_arrays};
    struct error error;
    instance->lookout = lookout_new(&watched, bound->on_trial, &error);
    /* An engine that describes too little for findings is still judged. */
    return instance->lookout || error.code != ERROR_NO_MEMORY;
}

static void add_to_tally(struct collect_tally *tally, const struct finding *finding) {
    uint64_t key = hash_bytes(finding->code, strlen(finding->code)) * 31 +
                   hash_bytes(finding->a, strlen(finding->a));
    key |= 1;
    for (size_t i = 0; i < COUNT_OF(tally->findings); i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&tally->findings[i].key, &found, key)) {
            snprintf(tally->findings[i].text, sizeof tally->findings[i].text, "%s: %s",
                     finding->code, finding->message);
            return;
        }
        if (found == key) {
            return;
        }
    }
}

void collect_add_findings(struct collector *collector, const struct findings *findings) {
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *item = &findings->items[i];
        simhealth_finding finding = {item->code, item->a, item->b, item->message, item->count};
        simhealth_error refusal;
        if (!simhealth_add_finding(collector->run, &finding, &refusal) && collector->log) {
            collector->log(collector->log_context, refusal.message);
        }
        if (collector->tally) {
            add_to_tally(collector->tally, item);
        }
    }
}

void instance_look(struct collector *collector, struct collect_world *world) {
    struct lookout_step step = {.shapes = world->shape_set->shapes,
                                .first = world->frames == 1,
                                .failed = world->verdict.just_failed,
                                .parts = collector->parts,
                                .run_parts = collector->run_parts};
    struct findings found;
    if (world->instance->lookout && lookout_observe(world->instance->lookout, &step, &found)) {
        collect_add_findings(collector, &found);
        findings_free(&found);
    }
}
