/* What judging a pool step by step shares with judging a screened one. Errors are as in collect.h.
 */
#pragma once

#include "collect/collector.h"

/*
 * Judges a step of a world that has been made, after finding its time and the engine's faults.
 * `wanted` is the pool's count of contacts, which may be more than it had room for.
 */
bool pool_judge_world(struct collector *collector, struct frame_source source, uint64_t wanted,
                      bool reset, struct error *error);
/* How many of the engine's steps lie between two of a history's, counted as they were judged. */
uint64_t pool_ticks_between(const struct collector *collector,
                            const struct collect_history *history, uint32_t first, uint32_t last);
