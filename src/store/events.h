/* The event log. */
#pragma once

/* The numbers are stored. */
enum event_type {
    EVENT_RUN_OPENED,
    EVENT_RUN_DISCONNECTED,
    EVENT_RUN_CLOSED,
    EVENT_FLAG,
    EVENT_TYPE_COUNT,
};
