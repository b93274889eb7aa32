/* The states attachment's format, which docs/replay.md describes. */
#pragma once

#include "base/buf.h"

#define REPLAY_MAGIC "SHREPLAY"
#define REPLAY_MAGIC_BYTES 8
#define REPLAY_VERSION 1
