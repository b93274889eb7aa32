/*
 * The joints, equalities, actuators and bodies that readings are about. A run is given each as a
 * part only when it is first needed. Threads and errors are as in collect.h.
 */
#pragma once

#include "collect/gauges/gauge.h"
#include "engines/described/names.h"
#include "health/policy.h"

/*
 * The part's name is written to the empty buffer `name`: the model's own, or `body#k` for a body's
 * joint number k, or one such as `equality#3`.
 */
simhealth_part gauge_describe_subject(const struct part_names *names,
                                      const struct model_arrays *model, enum part_kind kind,
                                      uint32_t id, struct buf *name);

/*
 * The run's index for one of the model's, or SIMHEALTH_NO_PART for GAUGE_NO_ID. One that the run
 * lacks is declared from `model`. False, with SIMHEALTH_NO_PART, if that is NULL or this fails.
 */
bool gauge_find_subject(struct collector *collector, const struct model_arrays *model,
                        enum part_kind kind, uint32_t id, uint32_t *index);

/*
 * Appends, as simhealth_part, all the model's subjects of the kinds that the policy's overrides
 * name, so that a pattern which matches none of them can be warned of. Free them with the next.
 */
void gauge_list_subjects(struct buf *out, const struct collector *collector,
                         const struct policy *policy);
/* Frees the names of the parts from number `first` on, and the list. */
void gauge_free_subjects(struct buf *parts, size_t first);
