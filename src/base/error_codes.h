/* The table of error codes. Peers match on the names, so a released name never changes. */
#pragma once

/*
 * X(constant, name, HTTP status, retryable). A sender that is refused with a retryable code may
 * send the same bytes again later.
 */
#define ERROR_CODES(X)                                                                             \
    /* Any layer */                                                                                \
    X(NO_MEMORY, "no_memory", 503, true)                                                           \
    X(NO_RESOURCES, "no_resources", 500, false)                                                    \
    X(BAD_FIELD, "bad_field", 500, false)                                                          \
    X(BAD_JSON, "bad_json", 500, false)                                                            \
    X(BAD_TEXT, "bad_text", 500, false)                                                            \
    X(BAD_FILE, "bad_file", 500, false)                                                            \
    X(BAD_ADDRESS, "bad_address", 500, false)                                                      \
    X(TOO_LARGE, "too_large", 500, false)                                                          \
    /* Policies and worlds */                                                                      \
    X(BAD_POLICY, "bad_policy", 500, false)                                                        \
    X(BAD_STATE, "bad_state", 500, false)                                                          \
    X(UNKNOWN_FIT, "unknown_fit", 500, false)                                                      \
    /* A sender's messages */                                                                      \
    X(BAD_MESSAGE, "bad_message", 500, false)                                                      \
    X(BAD_VERSION, "bad_version", 500, false)                                                      \
    X(TRUNCATED, "truncated", 500, false)                                                          \
    X(NOT_OPEN, "not_open", 500, false)                                                            \
    X(ALREADY_OPEN, "already_open", 500, false)                                                    \
    X(RUN_EXISTS, "run_exists", 500, false)                                                        \
    X(RESUME_MISMATCH, "resume_mismatch", 500, false)                                              \
    X(SUPERSEDED, "superseded", 500, false)                                                        \
    /* Access */                                                                                   \
    X(UNAUTHORIZED, "unauthorized", 401, false)                                                    \
    X(FORBIDDEN, "forbidden", 403, false)                                                          \
    X(BAD_HOST, "bad_host", 403, false)                                                            \
    /* The daemon's load */                                                                        \
    X(BUSY, "busy", 503, true)                                                                     \
    X(MEMORY_LIMIT, "memory_limit", 500, true)                                                     \
    X(SHUTTING_DOWN, "shutting_down", 503, true)                                                   \
    X(STORE_UNAVAILABLE, "store_unavailable", 500, true)                                           \
    X(TIMEOUT, "timeout", 500, true)                                                               \
    X(TOO_MANY_CONNECTIONS, "too_many_connections", 500, true)                                     \
    /* Queries */                                                                                  \
    X(BAD_PARAMETER, "bad_parameter", 400, false)                                                  \
    X(NOT_FOUND, "not_found", 404, false)                                                          \
    X(NO_INCIDENT, "no_incident", 404, false)                                                      \
    X(METHOD_NOT_ALLOWED, "method_not_allowed", 405, false)                                        \
    X(RUN_CONNECTED, "run_connected", 409, false)                                                  \
    X(RUN_PINNED, "run_pinned", 409, false)                                                        \
    X(NO_SPACE, "no_space", 507, false)                                                            \
    /* The store */                                                                                \
    X(STORE_FAILING, "store_failing", 503, false)                                                  \
    X(CORRUPT, "corrupt", 500, false)                                                              \
    X(RUN_DAMAGED, "run_damaged", 500, false)                                                      \
    X(FOREIGN_FILE, "foreign_file", 500, false)                                                    \
    X(IN_USE, "in_use", 500, false)                                                                \
    X(NEWER_SCHEMA, "newer_schema", 500, false)                                                    \
    /* Starting the daemon */                                                                      \
    X(BAD_CONFIG, "bad_config", 500, false)                                                        \
    X(BAD_TOKENS, "bad_tokens", 500, false)                                                        \
    X(NEEDS_TOKENS, "needs_tokens", 500, false)                                                    \
    X(CANNOT_LISTEN, "cannot_listen", 500, false)                                                  \
    X(CANNOT_START, "cannot_start", 500, false)                                                    \
    /* Reaching the daemon */                                                                      \
    X(UNREACHABLE, "unreachable", 500, false)                                                      \
    X(REFUSED, "refused", 500, false)                                                              \
    X(BAD_REPLY, "bad_reply", 500, false)                                                          \
    X(BUFFER_FULL, "buffer_full", 500, false)                                                      \
    X(TIMED_OUT, "timed_out", 500, false)                                                          \
    /* Engines and replays */                                                                      \
    X(BAD_ARRAY, "bad_array", 500, false)                                                          \
    X(BAD_ENGINE, "bad_engine", 500, false)                                                        \
    X(BAD_WORLD, "bad_world", 500, false)                                                          \
    X(BAD_MODEL, "bad_model", 500, false)                                                          \
    X(BAD_KEYFRAME, "bad_keyframe", 500, false)                                                    \
    X(BAD_REPLAY, "bad_replay", 500, false)                                                        \
    X(BAD_CLIP, "bad_clip", 422, false)                                                            \
    X(WRONG_ENGINE, "wrong_engine", 500, false)                                                    \
    X(NO_REPLAY, "no_replay", 500, false)                                                          \
    X(NO_STATES, "no_states", 500, false)                                                          \
    X(ENGINE_ERROR, "engine_error", 500, false)                                                    \
    X(DIVERGED, "diverged", 500, false)                                                            \
    X(INTERRUPTED, "interrupted", 500, false)                                                      \
    /* The command line */                                                                         \
    X(BAD_USAGE, "bad_usage", 500, false)                                                          \
    X(BAD_TOKEN, "bad_token", 500, false)                                                          \
    X(BAD_NAME, "bad_name", 500, false)                                                            \
    X(BAD_RECORDING, "bad_recording", 500, false)                                                  \
    X(NO_BASELINE, "no_baseline", 500, false)

enum error_code {
    ERROR_NONE,
#define X(constant, ...) ERROR_##constant,
    ERROR_CODES(X)
#undef X
    ERROR_CODE_COUNT,
};
