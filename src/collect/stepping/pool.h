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
