/*
 * Lets SIGINT and SIGTERM end the daemon before its loop runs, since opening the store may mean
 * minutes of migration. Nothing has been accepted by then, and the store survives a kill at any
 * point, so the process just exits with status 0. Main thread only.
 */
#pragma once

/* Call it before any other thread is started. Without a thread to spare, signals wait instead. */
void early_stop_begin(void);
/* From here on the signals are the loop's, including one that is pending. */
void early_stop_end(void);
