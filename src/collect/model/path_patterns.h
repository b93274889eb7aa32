/*
 * For an engine whose names are paths, such as `model/worldbody/peg/peg`. There a pattern with no
 * slash is also meant for what follows a name's last slash. The policy is rewritten to say so in
 * plain patterns, which every daemon reads. No state is kept, so any thread may call this.
 */
#pragma once

#include "client/simhealth.h"
#include "health/policy.h"

/*
 * Appends the rewritten policy as JSON. It appends nothing if that would be past a policy's
 * limits. Lack of memory shows in `out->failed`.
 */
void path_patterns_put_policy(struct buf *out, const struct policy *policy,
                              const simhealth_part *parts, size_t part_count);
