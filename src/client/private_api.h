/* What the project's own adapters may use of the client beyond simhealth.h. Not installed. */
#pragma once

#include "client/simhealth.h"
#include "health/judge.h"

/*
 * The run's judge, until simhealth_close. No lock is taken, so read only its policy and its parts,
 * and not while another thread is in simhealth_set_parts.
 */
const struct judge *client_judge(const simhealth_run *run);
/* Copies an internal error to a public one, which may be NULL. Returns false. */
bool client_export_error(const struct error *error, simhealth_error *out);
/* The reverse. Returns false. */
bool client_import_error(const simhealth_error *error, struct error *out);
