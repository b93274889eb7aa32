/* The states attachment's format, which docs/replay.md describes. */
#pragma once

#define REPLAY_MAGIC "SHREPLAY"
#define REPLAY_MAGIC_BYTES 8
/* A reader refuses any later one. */
#define REPLAY_VERSION 1
