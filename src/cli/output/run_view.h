/*
 * A stored run or group, its ended episodes and its incidents, as text for people. A `summary` is a
 * Run or a Group. What view.h says of views holds here.
 */
#pragma once

#include "base/json.h"
#include "health/flag.h"

/* Reads a Run's `world_counts` or `episode_counts`. An absent status counts 0. */
void run_view_counts(const cJSON *object, double counts[STATUS_COUNT]);

/* Its id and status, then a line each for its times, engine, policy, tags, size and flags. */
void run_view_print_heading(const cJSON *summary);
/* A group's runs, worst first: all of them, or as many as fit a screen. */
void run_view_print_runs(const cJSON *runs, bool all);
/* `failed` holds its latest failed episodes, newest first, and `pairs` its worst pairs. */
void run_view_print_episodes(const cJSON *summary, const cJSON *failed, const cJSON *pairs);
/* Where the latest episode with this flag is, and its remedy. For NULL, the latest that failed. */
void run_view_print_latest(const cJSON *summary, const cJSON *episode, const char *flag);

/* The deepest contacts of the frame that failed; nothing for NULL. */
void run_view_print_incident(const cJSON *incident);
/* The command that replays it, if its states were stored; nothing for NULL. */
void run_view_print_replay_command(const cJSON *incident);
struct view_column;
/* For a table of runs or groups: a column of their notes, or none if none of them is pinned. */
const struct view_column *run_view_pin_columns(const cJSON *summaries);
/* The same, for their hosts in a fleet. */
const struct view_column *run_view_host_columns(const cJSON *summaries);
/* The same, for runs that are damaged in the store. */
const struct view_column *run_view_damage_columns(const cJSON *summaries);
