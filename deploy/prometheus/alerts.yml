# Only what stops frames from being kept is critical. Warnings about depth are routine, and alert nobody.
groups:
  - name: simhealth-simulations
    rules:
      - alert: SimhealthEpisodesFailed
        expr: increase(simhealth_flags_total{flag=~"PEN_FAIL|TUNNEL|DIVERGED|FIT_FAIL"}[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: Episodes have failed with {{ $labels.flag }}
          runbook_url: http://{{ $labels.instance }}/#/help/{{ $labels.flag }}
          description: >-
            About {{ $value | printf "%.0f" }} in 10 minutes. The runs are at
            http://{{ $labels.instance }}/#/runs?flag={{ $labels.flag }}

      - alert: SimhealthPhysicsInDoubt
        expr: |
          increase(simhealth_flags_total{
            flag=~"JOINT_GAP|LIMIT_OVERRUN|CREEP|CHATTER|ENERGY_GAIN|SOLVER_CUTOFF|BAD_CONTROL"}[10m]) > 0
        labels: {severity: info}
        annotations:
          summary: Episodes have met {{ $labels.flag }}
          runbook_url: http://{{ $labels.instance }}/#/help/{{ $labels.flag }}
          description: >-
            About {{ $value | printf "%.0f" }} in 10 minutes. They fail only where a policy escalates
            it. The runs are at http://{{ $labels.instance }}/#/runs?flag={{ $labels.flag }}

      - alert: SimhealthManyEpisodesFail
        expr: |
          sum without (status) (increase(simhealth_episodes_total{status="INVALID"}[30m]))
            / (sum without (status) (increase(simhealth_episodes_total[30m])) >= 50)
            > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of recent episodes failed"
          description: >-
            A scene is broken, or a policy is learning to exploit contact. Look at the trends of
            http://{{ $labels.instance }}/#/runs?worst_status=INVALID

      - alert: SimhealthRunSilent
        expr: simhealth_runs{state="stale"} > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A connected simulator has stopped sending
          description: It may have hung. See http://{{ $labels.instance }}/#/runs?state=stale

      - alert: SimhealthFramesMissing
        expr: increase(simhealth_flags_total{flag="DATA_GAP"}[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Episodes keep arriving with frames missing
          runbook_url: http://{{ $labels.instance }}/#/help/DATA_GAP
          description: >-
            A client is dropping frames, or its dt_s is too small. See
            http://{{ $labels.instance }}/#/runs?flag=DATA_GAP

  - name: simhealth-service
    rules:
      - alert: SimhealthDown
        expr: up{job="simhealth"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: simhealthd at {{ $labels.instance }} cannot be scraped
          description: If it is down, clients hold their frames until their buffers fill.

      - alert: SimhealthStoreFailing
        expr: simhealth_store_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: simhealthd at {{ $labels.instance }} cannot write its store
          description: Nothing new is acknowledged. Its log names the cause, often a full disk.

      - alert: SimhealthStoreDamaged
        expr: simhealth_store_damaged == 1
        labels: {severity: warning}
        annotations:
          summary: simhealthd at {{ $labels.instance }} has met damage in its store
          description: The other runs go on, but backups fail. /healthz names the runs and the cause.

      - alert: SimhealthWriterSaturated
        expr: rate(simhealth_commit_seconds_total[5m]) > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: simhealthd at {{ $labels.instance }} is committing nearly all the time
          description: Ingest is being held back. Use a faster disk, or spread runs over daemons.

      - alert: SimhealthMessagesRefused
        expr: increase(simhealth_refusals_total[10m]) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: simhealthd at {{ $labels.instance }} keeps refusing messages
          description: Some runs are not being recorded. Each sender was told why.

      - alert: SimhealthMemoryNearLimit
        expr: simhealth_memory_bytes / (simhealth_memory_limit_bytes > 0) > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the memory budget is in use"
          description: New runs are refused from 87.5%. Raise the budget, or connect fewer worlds.

      - alert: SimhealthStoreOverLimit
        expr: simhealth_store_bytes / (simhealth_store_limit_bytes > 0) > 1.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The store is at {{ $value | humanizePercentage }} of its size limit
          description: >-
            What is left is pinned or protected. Unpin or delete runs, set thin-old-failures or
            max-age, or raise the limit.

      - alert: SimhealthFleetOverLimit
        expr: max(simhealth_fleet_store_bytes / (simhealth_fleet_store_limit_bytes > 0)) by (job) > 1.1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: The fleet is at {{ $value | humanizePercentage }} of its size limit
          description: >-
            What is left is pinned or connected, or retention does not keep up. Unpin or delete
            runs, or start a view with a higher max-store.

      - alert: SimhealthShippingLags
        expr: simhealth_ship_lag_seconds > 300
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: The fleet is {{ $value | humanizeDuration }} behind {{ $labels.instance }}
          description: Its history waits in its own store. /healthz names the cause.

      - alert: SimhealthShippingRefused
        expr: simhealth_ship_refused == 1
        labels: {severity: critical}
        annotations:
          summary: The fleet refuses the store of {{ $labels.instance }}
          description: It is a restored backup or a copy. Start the daemon once with --ship-as-new.

      - alert: SimhealthHistoryNotShipped
        expr: sum without (what) (increase(simhealth_ship_lost_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: simhealthd at {{ $labels.instance }} has removed history that the fleet lacks
          description: Mend shipping, or raise max-store so that the host can hold a longer backlog.
