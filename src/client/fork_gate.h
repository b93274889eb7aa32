/*
 * Makes fork() wait until every sender thread of the process is asleep in poll.
 *
 * A child inherits each lock as it was at the fork, but not the thread that would release it. A
 * sender that is awake may hold one of the C library's resolver locks, and then no run that the
 * child opens could ever connect. It may also be halfway through changing its run's judge.
 *
 * Any thread may call these, but not with a run's lock.
 */
#pragma once

/* From now on a fork waits, for a short time at most. If one is under way, this waits for it. */
void fork_gate_enter(void);
/* Undoes one fork_gate_enter, which another thread may have made. */
void fork_gate_leave(void);
