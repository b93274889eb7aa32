/* What the project's own adapters may see of a run beyond simhealth.h. Not installed. */
#pragma once

#include "client/simhealth.h"
#include "health/judge.h"

/* For its policy and parts, which change only in simhealth_set_parts. */
const struct judge *client_judge(const simhealth_run *run);
/* Copies an internal error to a public one, which may be NULL. Returns false. */
bool client_export_error(const struct error *error, simhealth_error *out);
/* The reverse. Returns false. */
bool client_import_error(const simhealth_error *error, struct error *out);
