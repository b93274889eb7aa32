openapi: 3.1.0
info:
  title: simhealth
  version: "1"
  description: >
    Health and history of simulator runs. Later releases may add fields to any object. An unknown,
    repeated or malformed parameter is a 400 that names it; an empty one counts as absent. Wall
    times are RFC 3339 in UTC. docs/http.md is the manual, and docs/world.md explains the World.
servers:
  - url: http://127.0.0.1:7451
security:
  - {}
  - token: []

paths:
  /v1/runs:
    get:
      summary: Runs, newest first
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/engine"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/words"
        - $ref: "#/components/parameters/count"
        - {name: group, in: query, description: "An id, or a name for its newest group.", schema: {type: string}}
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [runs, next_cursor]
                properties:
                  runs: {type: array, items: {$ref: "#/components/schemas/Run"}}
                  total: {type: [integer, "null"], description: "Only with `count`. The rows of all pages; null past 1,000."}
                  next_cursor: {$ref: "#/components/schemas/Text"}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}:
    parameters: [$ref: "#/components/parameters/run"]
    get:
      summary: One run
      responses:
        "200":
          description: The run.
          content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Delete a run and all its history
      description: >
        Needs a write token, and one that has a name gets 403 `forbidden` for a run that is not its own.
        A connected run is refused with 409 `run_connected`, and a pinned one with 409 `run_pinned`.
      parameters: [$ref: "#/components/parameters/dryRun"]
      responses:
        "200":
          description: The run is gone.
          content:
            application/json:
              schema:
                type: object
                required: [deleted]
                properties: {deleted: {type: string, description: Its id.}, dry_run: {const: true}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/close:
    parameters: [$ref: "#/components/parameters/run"]
    put:
      summary: Close a run that is stale or disconnected
      description: >
        Its open episodes enter history. If its sender comes back, the run and those episodes go on.
        Needs the same token as a delete. A live run is refused with 409 `run_connected`.
        Only its own host can close a run, so a fleet's view answers 403 `forbidden`.
      parameters: [$ref: "#/components/parameters/dryRun"]
      responses:
        "200":
          description: The run is closed, or was already.
          content:
            application/json:
              schema:
                type: object
                required: [closed]
                properties: {closed: {type: string, description: Its id.}, dry_run: {const: true}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/pin:
    parameters: [$ref: "#/components/parameters/run"]
    put:
      summary: Protect a run from retention and deletes
      description: Needs the same token as a delete. Without a note, a pinned run keeps the one that it has.
      parameters:
        - {name: note, in: query, description: "At most 1,000 bytes.", schema: {type: string}}
      responses:
        "200":
          description: The run is pinned.
          content:
            application/json:
              schema: {type: object, required: [pinned], properties: {pinned: {type: string, description: Its id.}}}
        default: {$ref: "#/components/responses/Error"}
    delete:
      summary: Remove a run's pin and note, if it has them
      description: Needs the same token as a delete.
      responses:
        "200":
          description: The run is not pinned.
          content:
            application/json:
              schema: {type: object, required: [unpinned], properties: {unpinned: {type: string, description: Its id.}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/worlds:
    get:
      summary: Worlds, in order
      parameters:
        - $ref: "#/components/parameters/run"
        - {name: status, in: query, schema: {$ref: "#/components/schemas/Status"}}
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [worlds, next_cursor]
                properties:
                  worlds: {type: array, items: {$ref: "#/components/schemas/World"}}
                  next_cursor: {$ref: "#/components/schemas/Text"}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/grid:
    get:
      summary: Every world's status, one letter each
      parameters:
        - $ref: "#/components/parameters/run"
        - {name: flag, in: query, description: Adds `seen`., schema: {$ref: "#/components/schemas/Flag"}}
      responses:
        "200":
          description: >
            Letter number w is world w's, out of U (UNKNOWN), O (OK), D (DEGRADED) and I (INVALID).
            A world that has had no frame since its reset shows as its last episode ended.
          content:
            application/json:
              schema:
                type: object
                required: [status, worst_status, ever_status]
                properties:
                  status: {type: string, pattern: "^[UODI]+$", description: Now.}
                  worst_status: {type: string, pattern: "^[UODI]+$", description: Since the reset.}
                  ever_status: {type: string, pattern: "^[UODI]+$", description: In any episode.}
                  seen: {type: string, pattern: "^[01]+$", description: 1 if it has seen `flag` since its reset.}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/worlds/{world}:
    get:
      summary: One World, now or in a given episode
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/world"
        - $ref: "#/components/parameters/episode"
      responses:
        "200":
          description: >
            The World. An episode that was asked for by number has its `clips`, if there are any, and
            once it has ended an Episode's fields.
          content:
            application/json:
              schema:
                anyOf: [$ref: "#/components/schemas/Episode", $ref: "#/components/schemas/World"]
                properties: {clips: {$ref: "#/components/schemas/Clips"}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/worlds/{world}/timeline:
    get:
      summary: Depth over an episode
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/world"
        - $ref: "#/components/parameters/episode"
      responses:
        "200":
          description: Thinned so that peaks survive.
          content: {application/json: {schema: {$ref: "#/components/schemas/Timeline"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/worlds/{world}/incident:
    get:
      summary: The frame at which an episode failed
      description: >
        Without `episode`, the world's latest episode that failed. One that did not fail is a 404
        `no_incident`.
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/world"
        - $ref: "#/components/parameters/episode"
      responses:
        "200":
          description: The incident.
          content: {application/json: {schema: {$ref: "#/components/schemas/Incident"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/worlds/{world}/incident.glb:
    get:
      summary: An episode's clip, as animated glTF 2.0
      description: >
        Without `flag`, the clip of its failure, or else its first of a DEGRADED flag. clip.md
        describes the file. Attachments that do not make a clip are a 422 `bad_clip`.
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/world"
        - {name: episode, in: query, required: true, schema: {type: integer, minimum: 0}}
        - $ref: "#/components/parameters/flag"
      responses:
        "200":
          description: The file, as `clips` links to it.
          content: {model/gltf-binary: {}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/worlds/{world}/attachment:
    get:
      summary: An attachment's bytes, as the incident links to them
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/world"
        - {name: episode, in: query, required: true, schema: {type: integer, minimum: 0}}
        - {name: name, in: query, required: true, schema: {type: string}}
      responses:
        "200":
          description: What the sender attached.
          content: {application/octet-stream: {}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/episodes:
    get:
      summary: Ended episodes, oldest first
      parameters:
        - $ref: "#/components/parameters/run"
        - {name: world, in: query, schema: {type: integer, minimum: 0}}
        - $ref: "#/components/parameters/flag"
        - name: worst_status
          in: query
          description: INVALID gives the failed episodes.
          schema: {$ref: "#/components/schemas/Status"}
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Episodes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/open_episodes:
    get:
      summary: Episodes that have had a frame and have not ended, by world
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/OpenEpisodes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/pairs:
    get:
      summary: Flagged pairs, by failed episodes and then by depth
      description: Episodes that are still going count too.
      parameters:
        - $ref: "#/components/parameters/run"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Pairs"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/trend:
    get:
      summary: Flagged episodes over the course of a run
      parameters: [$ref: "#/components/parameters/run"]
      responses:
        "200":
          description: Ended episodes in the order of their ends, in buckets of one size but for the last.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trend"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/runs/{run}/outcomes:
    get:
      summary: Flagged against clean episodes, by outcome
      parameters: [$ref: "#/components/parameters/run"]
      responses:
        "200":
          description: docs/experiments.md explains the method.
          content: {application/json: {schema: {$ref: "#/components/schemas/Outcomes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups:
    get:
      summary: Groups, newest first
      description: >
        A group is the runs that one launch opened under one name. It passes `engine`, `host`, `tag`,
        `flag`, `search` and each of `words` if any of its runs does. The other filters apply to its summary.
      parameters:
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/engine"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/words"
        - $ref: "#/components/parameters/count"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [groups, next_cursor]
                properties:
                  groups: {type: array, items: {$ref: "#/components/schemas/Group"}}
                  total: {type: [integer, "null"], description: "Only with `count`. The rows of all pages; null past 1,000."}
                  next_cursor: {$ref: "#/components/schemas/Text"}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups/{group}:
    get:
      summary: One group
      description: "`/v1/runs?group=ID` lists its runs."
      parameters: [$ref: "#/components/parameters/group"]
      responses:
        "200":
          description: The group.
          content: {application/json: {schema: {$ref: "#/components/schemas/Group"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups/{group}/episodes:
    get:
      summary: The ended episodes of all its runs, oldest first
      parameters:
        - $ref: "#/components/parameters/group"
        - {name: world, in: query, description: That world of each run that has it., schema: {type: integer, minimum: 0}}
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Episodes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups/{group}/open_episodes:
    get:
      summary: Episodes that have had a frame and have not ended, by run and world
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/OpenEpisodes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups/{group}/pairs:
    get:
      summary: The flagged pairs of all its runs, merged by the names of their parts
      parameters:
        - $ref: "#/components/parameters/group"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content: {application/json: {schema: {$ref: "#/components/schemas/Pairs"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups/{group}/trend:
    get:
      summary: Flagged episodes over the course of a group
      parameters: [$ref: "#/components/parameters/group"]
      responses:
        "200":
          description: Its runs' buckets in the order of their ends, merged into buckets of about one size.
          content: {application/json: {schema: {$ref: "#/components/schemas/Trend"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/groups/{group}/outcomes:
    get:
      summary: Flagged against clean episodes of all its runs, by outcome
      parameters: [$ref: "#/components/parameters/group"]
      responses:
        "200":
          description: docs/experiments.md explains the method.
          content: {application/json: {schema: {$ref: "#/components/schemas/Outcomes"}}}
        default: {$ref: "#/components/responses/Error"}

  /v1/tags:
    get:
      summary: The tag keys in use, in order
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [tags, next_cursor]
                properties:
                  tags:
                    type: array
                    items:
                      type: object
                      required: [key, runs]
                      properties: {key: {type: string}, runs: {type: integer}}
                  next_cursor: {$ref: "#/components/schemas/Text"}
        default: {$ref: "#/components/responses/Error"}

  /v1/hosts:
    get:
      summary: A fleet's hosts, by name
      description: A daemon that is not a fleet's view has none.
      parameters:
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [hosts, next_cursor]
                properties:
                  hosts: {type: array, items: {$ref: "#/components/schemas/Host"}}
                  next_cursor: {$ref: "#/components/schemas/Text"}
        default: {$ref: "#/components/responses/Error"}

  /v1/events:
    get:
      summary: The ordered log
      parameters:
        - $ref: "#/components/parameters/runFilter"
        - $ref: "#/components/parameters/order"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page. An empty one is the end for now.
          content:
            application/json:
              schema:
                type: object
                required: [events, next_cursor]
                properties:
                  events: {type: array, items: {$ref: "#/components/schemas/Event"}}
                  next_cursor: {type: string, description: The last event's id; poll with it.}
                  sample: {$ref: "#/components/schemas/Sample", description: "Only with `run`. Episodes that are not kept lose their events."}
        default: {$ref: "#/components/responses/Error"}

  /v1/events/stream:
    get:
      summary: The log as server-sent events
      description: >
        Each has `id` and, as `data`, an Event; there is no `event` line. The stream starts after
        `Last-Event-ID`, else after `cursor` (0 for the whole log), else at the present. A comment
        is sent at once, and after every 5 quiet seconds.
      parameters:
        - $ref: "#/components/parameters/runFilter"
        - $ref: "#/components/parameters/cursor"
        - {name: Last-Event-ID, in: header, schema: {type: integer, minimum: 0}}
      responses:
        "200":
          description: The stream.
          content: {text/event-stream: {}}
        default: {$ref: "#/components/responses/Error"}

  /v1/compare:
    get:
      summary: A metric's worst and mean over worlds, by one or two tags
      description: Runs without one of the tags, and worlds without the metric, are left out.
      parameters:
        - name: metric
          in: query
          required: true
          schema: {enum: [lean_ratio, wall_penetration_m, penetration_m, invalid_share]}
        - {name: rows, in: query, required: true, description: "A tag key, `name` or `engine`. `tag:name` and `tag:engine` are the tags with those keys.", schema: {type: string}}
        - {name: cols, in: query, description: Likewise., schema: {type: string}}
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/engine"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/words"
      responses:
        "200":
          description: Labels that are numbers come first, in numeric order. Cells go row by row.
          content:
            application/json:
              schema:
                type: object
                required: [metric, rows, cols, cells]
                properties:
                  metric: {type: string}
                  rows: {type: array, items: {type: string}, description: "The labels, in order."}
                  cols: {type: array, items: {type: string}, description: Empty without `cols`.}
                  cells: {type: array, items: {$ref: "#/components/schemas/Cell"}}
                  warning: {type: [string, "null"], description: "Says if a run's own name or engine hid a tag, or a cell with failures is left out."}
        default: {$ref: "#/components/responses/Error"}

  /v1/causes:
    get:
      summary: Each flag with its pair, joint or none, across runs
      description: By failed episodes, and then by episodes. `flag` picks the rows too. See docs/causes.md.
      parameters:
        - {name: part, in: query, description: "A glob for the name or the body of either part.", schema: {type: string}}
        - $ref: "#/components/parameters/runFilter"
        - {name: group, in: query, description: "An id, or a name for its newest group.", schema: {type: string}}
        - $ref: "#/components/parameters/name"
        - $ref: "#/components/parameters/tag"
        - $ref: "#/components/parameters/engine"
        - $ref: "#/components/parameters/host"
        - $ref: "#/components/parameters/flag"
        - $ref: "#/components/parameters/worstStatus"
        - $ref: "#/components/parameters/state"
        - $ref: "#/components/parameters/since"
        - $ref: "#/components/parameters/until"
        - $ref: "#/components/parameters/search"
        - $ref: "#/components/parameters/words"
        - $ref: "#/components/parameters/limit"
        - $ref: "#/components/parameters/cursor"
      responses:
        "200":
          description: A page.
          content:
            application/json:
              schema:
                type: object
                required: [causes, next_cursor, total, failed_episodes, damaged_runs, warning]
                properties:
                  causes: {type: array, items: {$ref: "#/components/schemas/Cause"}}
                  next_cursor: {$ref: "#/components/schemas/Text"}
                  total: {type: integer, description: The rows of all pages.}
                  failed_episodes: {type: integer, description: "Their sum over all pages, and without `part` those of causes that are not listed."}
                  damaged_runs: {type: integer, description: Runs that could not be read in full.}
                  warning: {type: [string, "null"], description: Says why the list is not whole.}
        default: {$ref: "#/components/responses/Error"}

  /v1/daemon:
    get:
      summary: How to connect a simulator
      responses:
        "200":
          description: The daemon's own settings.
          content:
            application/json:
              schema:
                type: object
                required: [version, ingest, needs_token]
                properties:
                  version: {type: string}
                  ingest: {$ref: "#/components/schemas/Text", description: "HOST:PORT, as it listens for simulators. Null for a fleet's view."}
                  fleet: {type: boolean, description: Whether it is a fleet's view.}
                  needs_token: {type: boolean}
        default: {$ref: "#/components/responses/Error"}

  /v1/backup:
    get:
      summary: A consistent copy of the store
      description: Needs a write token. The answer starts once the copy is made. A fleet's view answers 404.
      responses:
        "200":
          description: A file that `simhealthd --db` opens.
          content: {application/vnd.sqlite3: {}}
        default: {$ref: "#/components/responses/Error"}

  /healthz:
    get:
      summary: Whether commits succeed, or for a fleet's view whether its database can be read
      security: []
      responses:
        "200":
          description: >
            They do, apart from those of runs that are set aside. While they fail, the answer is a 503
            `store_failing`.
          content:
            application/json:
              schema:
                type: object
                required: [status, version]
                properties:
                  status: {enum: [ok, damaged]}
                  version: {type: string}
                  damage:
                    type: array
                    description: Only with `damaged`. The first 100 places where the daemon has met damage.
                    items:
                      type: object
                      required: [run, set_aside, cause, found_at]
                      properties:
                        run: {$ref: "#/components/schemas/Text", description: "Its id, or null if that is not known."}
                        set_aside: {type: boolean, description: Nothing more is stored for the run.}
                        cause: {type: string}
                        found_at: {$ref: "#/components/schemas/Time"}
                  shipping:
                    type: object
                    description: Only from a daemon that ships to a fleet.
                    required: [state, cause, lag_s, lost]
                    properties:
                      state: {enum: [ok, failing, refused]}
                      cause: {$ref: "#/components/schemas/Text", description: Null with `ok`.}
                      lag_s: {type: number, description: Since the fleet last had all that the store had.}
                      lost:
                        type: object
                        description: What retention has removed before it was shipped.
                        required: [runs, episodes, events]
                        properties:
                          runs: {type: integer}
                          episodes: {type: integer}
                          events: {type: integer}
        default: {$ref: "#/components/responses/Error"}

  /metrics:
    get:
      summary: Prometheus metrics
      responses:
        "200":
          description: The text format.
          content: {text/plain: {}}
        default: {$ref: "#/components/responses/Error"}

  /:
    get:
      summary: The dashboard
      security: []
      responses:
        "200":
          description: Its page, or a note if the daemon was built without it.
          content: {text/html: {}, text/plain: {}}
        default: {$ref: "#/components/responses/Error"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer, description: Needed if the daemon was given `--tokens`.}

  parameters:
    dryRun: {name: dry_run, in: query, description: "Give the same answer or refusal, but change nothing.", schema: {type: boolean}}
    run: {name: run, in: path, required: true, description: "An id, or a name for its newest run. In a fleet, also ID@HOST or its `full_id`.", schema: {type: string}}
    group: {name: group, in: path, required: true, description: "An id, or a name for its newest group.", schema: {type: string}}
    runFilter: {name: run, in: query, description: "An id, or a name for its newest run.", schema: {type: string}}
    world: {name: world, in: path, required: true, schema: {type: integer, minimum: 0}}
    episode: {name: episode, in: query, description: The current one if absent., schema: {type: integer, minimum: 0}}
    name: {name: name, in: query, description: Only runs of exactly this name., schema: {type: string}}
    tag:
      name: tag
      in: query
      description: KEY:VALUE. Up to 16, which must all match.
      schema: {type: array, maxItems: 16, items: {type: string}}
    engine: {name: engine, in: query, description: Exactly this engine., schema: {type: string}}
    host: {name: host, in: query, description: "In a fleet, exactly this host. A daemon's own runs have none.", schema: {type: string}}
    count: {name: count, in: query, description: Adds `total`., schema: {type: boolean}}
    flag: {name: flag, in: query, description: Only those that have seen it., schema: {$ref: "#/components/schemas/Flag"}}
    worstStatus: {name: worst_status, in: query, schema: {$ref: "#/components/schemas/Status"}}
    state: {name: state, in: query, schema: {$ref: "#/components/schemas/State"}}
    since: {name: since, in: query, description: Opened at or after this time or date., schema: {type: string}}
    until: {name: until, in: query, description: Opened before this time or date., schema: {type: string}}
    search:
      name: search
      in: query
      description: Text within the id, name, engine or a tag as KEY:VALUE, ignoring ASCII case.
      schema: {type: string}
    words:
      name: words
      in: query
      description: Words between spaces. Each is a `search`, which also finds a tag as KEY=VALUE.
      schema: {type: string}
    order: {name: order, in: query, schema: {enum: [oldest, newest], default: oldest}}
    limit:
      name: limit
      in: query
      description: A page also ends once it is past 8 MiB.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 100}
    cursor: {name: cursor, in: query, description: The previous page's `next_cursor`., schema: {type: string}}

  responses:
    Error:
      description: The status fits the code; docs/http.md lists both.
      content:
        application/json:
          schema:
            type: object
            required: [error]
            properties:
              error:
                type: object
                required: [code, message]
                properties: {code: {type: string}, message: {type: string}}

  schemas:
    Status: {enum: [UNKNOWN, OK, DEGRADED, INVALID]}
    State: {enum: [live, stale, disconnected, closed]}
    Flag:
      enum: [BAD_CONTROL, CHATTER, CREEP, DATA_GAP, DIVERGED, ENERGY_GAIN, FAST_CONTACT, FIT_FAIL, FIT_WARN,
             JOINT_GAP, LIMIT_OVERRUN, OVERFLOW, PEN_FAIL, PEN_WARN, SOLVER_CUTOFF, START_PEN, TUNNEL]
    Flags: {type: array, items: {$ref: "#/components/schemas/Flag"}}
    Time: {type: string, format: date-time}
    Text: {type: [string, "null"]}
    Number: {type: [number, "null"]}
    Vector: {type: [array, "null"], minItems: 3, maxItems: 3, items: {$ref: "#/components/schemas/Number"}}

    Run:
      allOf:
        - $ref: "#/components/schemas/Summary"
        - type: object
          required: [seq]
          properties:
            seq: {type: integer}
            host: {$ref: "#/components/schemas/Text", description: "In a fleet, the host that judged it; otherwise null."}

    Group:
      description: >
        Counts are sums over its runs, and statuses are their worst. `engine`, `policy`, `dt_s` and
        `opened_at` are its oldest run's, and `tags` are those that all its runs share. `state` is
        the first of live, stale, disconnected and closed that any of its runs is in.
      allOf:
        - $ref: "#/components/schemas/Summary"
        - type: object
          required: [runs, run_counts, newest_run]
          properties:
            runs: {type: integer, minimum: 1}
            run_counts:
              description: Its runs by their state.
              type: object
              required: [live, stale, disconnected, closed]
              additionalProperties: {type: integer}
            newest_run: {type: string, description: "That run's id; the only one, in a group of one."}
            hosts: {type: array, items: {type: string}, description: "In a fleet, those of its runs, in order; otherwise empty."}

    Host:
      description: A daemon that ships to the fleet, as of its last heartbeat.
      type: object
      required: [name, version, state, heard_at, lag_s, clock_ahead_s, lost, conflict]
      properties:
        name: {type: string}
        version: {$ref: "#/components/schemas/Text"}
        state: {enum: [shipping, silent], description: It is silent after 30 s without a heartbeat.}
        conflict:
          description: The last time that a copy of its store, such as a restored backup, was refused.
          type: [object, "null"]
          required: [at, message]
          properties: {at: {$ref: "#/components/schemas/Time"}, message: {type: string}}
        heard_at: {$ref: "#/components/schemas/Time", description: By the database's clock.}
        lag_s: {type: number, description: How far the fleet was behind its store.}
        clock_ahead_s: {type: number, description: "Its clock, less the database's."}
        lost:
          description: What its own retention removed before it was shipped.
          type: object
          required: [runs, episodes, events]
          additionalProperties: {type: integer}

    Summary:
      type: object
      required: [id, group, name, tags, engine, policy, worlds, dt_s, opened_at, active_at, closed_at, state,
                 status, worst_status, seen_flags, frames, contacts, world_counts, episodes, episode_counts,
                 flag_counts, findings, first_failure]
      properties:
        id: {type: string, description: "In a fleet, a run whose id another had first has ID@HOST. It never changes."}
        full_id: {type: string, description: "An id that no other run shares. A fleet's run has ID@HOST~NUMBER; otherwise this is `id`."}
        group: {type: string, description: "The id of a run's group, or a group's own. It never changes."}
        name: {$ref: "#/components/schemas/Text"}
        owner: {$ref: "#/components/schemas/Text", description: The name of the token that opened it.}
        damage:
          $ref: "#/components/schemas/Text"
          description: What is damaged in the store for this run, or for one of the group's. The rest may then be incomplete.
        pinned: {type: boolean, description: A group is pinned if any of its runs is.}
        note: {$ref: "#/components/schemas/Text", description: "Its pin's. A group has those of its runs, with `; ` between."}
        tags: {type: object, additionalProperties: {type: string}}
        engine: {$ref: "#/components/schemas/Text"}
        policy: {type: object, description: Resolved; see docs/policy.md.}
        worlds: {type: integer}
        dt_s: {$ref: "#/components/schemas/Number"}
        opened_at: {$ref: "#/components/schemas/Time"}
        active_at: {$ref: "#/components/schemas/Time", description: When the sender was last heard.}
        closed_at: {type: [string, "null"], format: date-time}
        state: {$ref: "#/components/schemas/State"}
        status: {$ref: "#/components/schemas/Status", description: The worst of its worlds now.}
        worst_status: {$ref: "#/components/schemas/Status", description: In any episode.}
        seen_flags: {$ref: "#/components/schemas/Flags"}
        frames: {type: integer}
        contacts: {type: integer}
        world_counts:
          description: Worlds by their status now. One that has had no frame since its reset counts as its last episode ended.
          type: object
          required: [UNKNOWN, OK, DEGRADED, INVALID]
          additionalProperties: {type: integer}
        episodes: {type: integer, description: "Ended episodes, pruned ones included."}
        episode_counts:
          description: Those by their worst status.
          type: object
          required: [OK, DEGRADED, INVALID]
          additionalProperties: {type: integer}
        flag_counts:
          description: For each seen flag, the episodes that saw it, ended or not.
          type: object
          propertyNames: {$ref: "#/components/schemas/Flag"}
          additionalProperties: {type: integer}
        findings:
          description: >
            Mistakes in the model; see docs/findings/README.md. A group has one entry for a code and its
            parts, from the oldest run that has it.
          type: array
          maxItems: 128
          items:
            type: object
            required: [code, a, b, message, count]
            properties:
              code: {type: string}
              a: {$ref: "#/components/schemas/Text"}
              b: {$ref: "#/components/schemas/Text"}
              message: {type: string}
              count: {type: integer, description: The parts or pairs that it stands for.}
              help: {type: [string, "null"], description: The command that prints its page of the manual.}
              runs: {type: integer, description: "In a group, how many of its runs have it."}
        first_failure:
          description: Its episode may still be going. `failure` and `problem` are the World's.
          type: [object, "null"]
          required: [run, world, episode, failure, problem]
          properties:
            run: {type: string}
            world: {type: integer}
            episode: {type: integer}
            failure: {$ref: "#/components/schemas/Failure"}
            problem: {type: string}

    World:
      type: object
      required: [world, episode, t_s, frames, warned_checks, status, worst_status, frozen, flags, seen_flags,
                 seen, max_penetration_m, peak_penetration_m, peak, pairs, clocks, failure, problem, advice,
                 accepting_override, fits, outcome]
      properties:
        world: {type: integer}
        episode: {type: integer}
        t_s: {$ref: "#/components/schemas/Number"}
        frames: {type: integer}
        warned_checks: {type: integer}
        status: {$ref: "#/components/schemas/Status"}
        worst_status: {$ref: "#/components/schemas/Status"}
        frozen: {type: boolean}
        flags: {$ref: "#/components/schemas/Flags"}
        seen_flags: {$ref: "#/components/schemas/Flags"}
        seen:
          type: object
          propertyNames: {$ref: "#/components/schemas/Flag"}
          additionalProperties:
            type: object
            required: [first_t_s, last_t_s, checks, a, b, depth_m]
            dependentRequired: {measure: [amount, unit, threshold]}
        max_penetration_m: {$ref: "#/components/schemas/Number"}
        peak_penetration_m: {$ref: "#/components/schemas/Number"}
        peak: {type: [object, "null"], required: [a, b, t_s]}
        pairs: {type: array, items: {type: object, required: [a, b, depth_m, flags]}}
        clocks: {type: array, items: {type: object, required: [a, b, elapsed_s, depth_m, limit_m]}}
        failure: {$ref: "#/components/schemas/Failure"}
        problem: {$ref: "#/components/schemas/Text"}
        advice: {type: array, items: {type: object, required: [code, message]}}
        accepting_override: {type: [object, "null"]}
        help: {type: [string, "null"], description: The command that prints the manual's pages on its seen flags.}
        outcome: {type: object, additionalProperties: {type: number}}
        fits:
          type: array
          items:
            type: object
            required: [name, allowed_lean_rad, lean_ratio, peak_lean_ratio, direction_rad, wall_penetration_m,
                       patches, wall_ratio, one_row_ratio, row_switches]

    Failure:
      type: [object, "null"]
      required: [flag, rule, a, b, t_s, depth_m, limit_m, hard_depth_m]
      dependentRequired: {measure: [amount, unit, threshold]}

    Episode:
      allOf:
        - $ref: "#/components/schemas/World"
        - type: object
          required: [id, run, ended_at, ended_by]
          properties:
            run: {type: string}
            host: {$ref: "#/components/schemas/Text", description: The run's.}
            id: {type: integer, description: "Increases over the whole store, and is never used again."}
            ended_at: {$ref: "#/components/schemas/Time"}
            ended_by: {enum: [reset, rewind, close]}

    Pair:
      type: object
      required: [a, b, flags, depth_m, episodes, failed_episodes, share, run, world, episode]
      properties:
        a: {type: string}
        b: {type: string}
        flags: {$ref: "#/components/schemas/Flags"}
        depth_m: {$ref: "#/components/schemas/Number"}
        episodes: {type: integer, description: Those with this pair among their 16 deepest flagged.}
        failed_episodes: {type: integer, description: Those whose failure names this pair.}
        share: {type: number, description: "`episodes` over all of the run's or the group's episodes."}
        run: {type: string, description: The run that `world` and `episode` are in.}
        world: {type: integer, description: "With `episode`, the first that it failed, or else where it was deepest."}
        episode: {type: integer}

    Cause:
      type: object
      required: [flag, a, b, episodes, failed_episodes, runs, depth_m, first_seen_at, last_seen_at, example]
      properties:
        flag: {$ref: "#/components/schemas/Flag"}
        a: {$ref: "#/components/schemas/Text", description: Null if it names no part.}
        b: {$ref: "#/components/schemas/Text", description: Null unless it names a pair.}
        episodes: {type: integer, description: "Those that saw it, ended or not, and kept or not."}
        failed_episodes: {type: integer, description: Those of them whose failure it was.}
        runs: {type: integer}
        depth_m: {$ref: "#/components/schemas/Number", description: The pair's greatest in those episodes.}
        first_seen_at: {$ref: "#/components/schemas/Time", description: "When the first ended, or else when its run was last heard."}
        last_seen_at: {$ref: "#/components/schemas/Time", description: The same for the last.}
        example:
          description: An episode that can be read, and a failure if there is one. Null if none was found.
          type: [object, "null"]
          required: [run, world, episode]
          properties: {run: {type: string}, world: {type: integer}, episode: {type: integer}}

    OpenEpisodes:
      type: object
      required: [episodes, next_cursor, total]
      properties:
        episodes:
          type: array
          items: {$ref: "#/components/schemas/World", required: [run], properties: {run: {type: string}}}
        next_cursor: {$ref: "#/components/schemas/Text"}
        total: {type: integer, description: The rows of all pages.}

    Episodes:
      type: object
      required: [episodes, next_cursor, sample]
      properties:
        episodes: {type: array, items: {$ref: "#/components/schemas/Episode"}}
        next_cursor: {$ref: "#/components/schemas/Text"}
        sample: {$ref: "#/components/schemas/Sample"}

    Sample:
      type: [object, "null"]
      description: >-
        How many of the run's or the group's ended episodes are kept, whatever the list's filters. It is null
        if all are, or if the list is of failures and all of those are.
      required: [episodes, kept, failed, failed_kept, reasons, summary]
      properties:
        episodes: {type: integer, description: All that have ended.}
        kept: {type: integer}
        failed: {type: integer}
        failed_kept: {type: integer}
        reasons:
          type: array
          description: The limits that cost it the others, which are keep-episodes or keep-failures, max-store and max-age.
          items: {enum: [count, size, age]}
        summary: {type: string, description: The same in words.}

    Pairs:
      type: object
      required: [pairs, next_cursor, warning]
      properties:
        pairs: {type: array, items: {$ref: "#/components/schemas/Pair"}}
        next_cursor: {$ref: "#/components/schemas/Text"}
        warning: {type: [string, "null"], description: Says why the list may not be whole.}

    Trend:
      type: object
      required: [buckets]
      properties:
        buckets:
          type: array
          maxItems: 128
          items:
            type: object
            required: [first, episodes, flagged, failed, ended_at, cut_short]
            properties:
              first: {type: integer, description: How many episodes ended before this bucket.}
              episodes: {type: integer}
              flagged: {type: integer, description: Those that saw any flag.}
              failed: {type: integer, description: Those of them that were INVALID.}
              ended_at: {$ref: "#/components/schemas/Time"}
              cut_short:
                description: >
                  The part of those three counts that a close ended, in a run that had earlier episodes.
                  Subtract it before taking shares.
                type: object
                required: [episodes, flagged, failed]
                additionalProperties: {type: integer}

    Outcomes:
      type: object
      required: [verdict, summary, outcomes, trend]
      properties:
        verdict:
          description: Whether flagged or failed episodes have a higher `return` or `success`.
          enum: [possible_exploit, no_sign, cannot_tell]
        summary: {type: string, description: The verdict in plain sentences.}
        outcomes:
          description: "`return`, `success`, then the others by name. `seed` is left out."
          type: array
          items:
            type: object
            required: [name, episodes, mean, flagged, failed]
            properties:
              name: {type: string}
              episodes: {type: integer, description: "Ended episodes that have it, pruned ones included."}
              mean: {$ref: "#/components/schemas/Number"}
              flagged: {$ref: "#/components/schemas/Comparison", description: Those with any flag but DATA_GAP against the rest.}
              failed: {$ref: "#/components/schemas/Comparison", description: INVALID ones against all others.}
        trend:
          description: Whether flags, and failures, grow more common over training. It needs no outcomes.
          type: object
          required: [flagged, failed]
          properties:
            flagged: {$ref: "#/components/schemas/Rise"}
            failed: {$ref: "#/components/schemas/Rise"}

    Comparison:
      type: object
      required: [episodes, mean, other_episodes, other_mean, difference, low, high, verdict, summary]
      properties:
        episodes: {type: integer, description: "The flagged, or the failed."}
        mean: {$ref: "#/components/schemas/Number"}
        other_episodes: {type: integer, description: "The clean, or those that did not fail."}
        other_mean: {$ref: "#/components/schemas/Number"}
        difference:
          $ref: "#/components/schemas/Number"
          description: Flagged minus others, allowing for length. It and its interval are null with `cannot_tell`.
        low: {$ref: "#/components/schemas/Number", description: "With `high`, the 95% interval of `difference`."}
        high: {$ref: "#/components/schemas/Number"}
        verdict: {enum: [higher, lower, no_difference, cannot_tell]}
        summary: {type: string}

    Rise:
      type: object
      required: [early_share, late_share, verdict, summary]
      properties:
        early_share: {$ref: "#/components/schemas/Number", description: "Of about the first half of the episodes to end, without those cut short."}
        late_share: {$ref: "#/components/schemas/Number", description: Of the rest.}
        verdict: {enum: [rising, falling, steady, cannot_tell], description: It allows for length.}
        summary: {type: string}

    Timeline:
      type: object
      required: [world, episode, points, stretch_s, warn_m, limit_m, hard_depth_m]
      properties:
        world: {type: integer}
        episode: {type: integer}
        points: {type: array, maxItems: 256, items: {type: object, required: [t_s, depth_m]}}
        stretch_s: {type: number, description: Each point is the deepest check in this much time.}
        warn_m: {$ref: "#/components/schemas/Number"}
        limit_m: {$ref: "#/components/schemas/Number"}
        hard_depth_m: {$ref: "#/components/schemas/Number"}

    Clips:
      description: The failure's comes first. Absent if the episode has none.
      type: array
      items:
        type: object
        required: [flag, state, url]
        properties:
          flag: {type: [string, "null"], description: "A DEGRADED flag, or null for the failure."}
          state: {enum: [stored, over_quota, incomplete]}
          url: {type: [string, "null"], description: "Of its incident.glb, if it is stored."}

    Incident:
      type: object
      required: [run, world, episode, t_s, failure, problem, contact_count, contacts, attachments]
      properties:
        run: {type: string}
        world: {type: integer}
        episode: {type: integer}
        t_s: {type: number}
        failure: {$ref: "#/components/schemas/Failure"}
        problem: {type: string}
        contact_count: {type: integer}
        contacts:
          type: array
          maxItems: 64
          items:
            type: object
            required: [a, b, dist_m, depth_m, thickness_m, closing_m_s, normal, pos_m, force_n, active]
            properties:
              normal: {$ref: "#/components/schemas/Vector"}
              pos_m: {$ref: "#/components/schemas/Vector"}
        clips: {$ref: "#/components/schemas/Clips"}
        attachments:
          type: array
          items:
            type: object
            required: [name, size_bytes, state, url]
            properties:
              name: {type: string}
              size_bytes: {type: integer}
              state:
                description: "`incomplete` is still arriving, or was cut short by lost data."
                enum: [stored, incomplete, over_quota]
              url: {$ref: "#/components/schemas/Text", description: A path from the root; null unless stored.}

    Event:
      type: object
      required: [id, at, run, type]
      properties:
        id: {type: integer, description: "Increases, and is never used again."}
        at: {$ref: "#/components/schemas/Time"}
        run: {type: string}
        type:
          description: A resume after a disconnection logs `run_opened` again.
          enum: [run_opened, run_disconnected, run_closed, flag, run_deleted, run_pinned, run_unpinned]
        by:
          type: string
          description: >
            Who opened, closed, deleted, pinned or unpinned the run: the name of a token, or else the
            address that the request came from, or `simhealthd` for the daemon itself.
        note: {type: string, description: The one that a pin was given.}
        world: {type: integer}
        episode: {type: integer}
        flag: {$ref: "#/components/schemas/Flag"}
        t_s: {type: number}
      if: {properties: {type: {const: flag}}}
      then: {required: [world, episode, flag, t_s]}

    Cell:
      type: object
      required: [row, col, runs, worlds, worst, mean, limit, past_limit, failed_worlds]
      properties:
        row: {type: string}
        col: {$ref: "#/components/schemas/Text"}
        runs: {type: integer}
        worlds: {type: integer}
        worst: {type: number}
        mean: {type: number}
        limit:
          $ref: "#/components/schemas/Number"
          description: >
            The worst world's: its fits' smallest `warn_ratio` or `wall_m`, the limit of its deepest
            pair, or 0 for `invalid_share`. Null if there is none.
        past_limit: {type: boolean, description: Any world is past its own limit.}
        failed_worlds: {type: integer, description: "Worlds that failed in any episode, with the metric or without."}
