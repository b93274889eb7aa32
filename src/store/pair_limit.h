/* How many pairs a run's totals list, since n parts can make n² of them. */
#pragma once

#define PAIRS_PER_RUN 20000
/* Pairs that have failed an episode are added until there are this many in all. */
#define PAIRS_PER_RUN_WITH_FAILURES (2 * PAIRS_PER_RUN)
