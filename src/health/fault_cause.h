/*
 * Phrases by which a reported fault's detail names its cause. A fault whose detail holds one gets
 * that cause's advice in place of its flag's. They are stored with old runs, so they never change.
 */
#pragma once

/* Of TUNNEL. */
#define CAUSE_STALE_BOUNDS "stale collision bounds"
/* Of OVERFLOW. */
#define CAUSE_DENSE_HEIGHTFIELD "contacts with a heightfield"
