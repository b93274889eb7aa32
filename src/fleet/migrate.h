/*
 * The fleet's schema. Its version is the number of migrations applied. A release works with a
 * later version too, unless that version's floor is above the last that the release knows.
 */
#pragma once

#include "fleet/pg.h"

/* The SQL of migrations/fleet, in order. The build generates them. */
extern const char *const fleet_migrations[];
extern const int fleet_migration_count;

/*
 * Applies those that the database lacks, each in one transaction. Any number of daemons may call it
 * at once. It writes nothing if none is due. Refuses a floor with ERROR_NEWER_SCHEMA.
 */
bool fleet_migrate(struct pg *pg, struct error *error);
/* For a role that may only read. It also refuses (ERROR_STORE_FAILING) while any is due. */
bool fleet_check_schema(struct pg *pg, struct error *error);
