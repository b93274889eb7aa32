/* A stored run, its history and its incidents, as text for people. */
#pragma once

#include "base/json.h"
#include "health/flag.h"

/* From a Run's `world_counts` or `episode_counts`. */
void run_view_counts(const cJSON *object, double counts[STATUS_COUNT]);

void run_view_print_heading(const cJSON *run);
/* `failed` holds its latest failed episodes, newest first, and `pairs` its worst pairs. */
void run_view_print_history(const cJSON *run, const cJSON *failed, const cJSON *pairs);

/* These print nothing for a NULL incident. */
void run_view_print_incident(const cJSON *incident);
void run_view_print_replay_command(const cJSON *incident);
