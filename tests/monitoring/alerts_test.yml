# For `promtool test rules`. Each case lists every alert that fires, so the rest are seen quiet.
rule_files:
  - ../../deploy/prometheus/alerts.yml

tests:
  - name: a busy, healthy daemon that restarts once is quiet
    interval: 1m
    input_series:
      - {series: 'up{job="simhealth"}', values: 1x29 0 1x30}
      - {series: 'simhealth_flags_total{flag="PEN_WARN"}', values: 0+500x29 _ 0+500x30}
      - {series: 'simhealth_flags_total{flag="PEN_FAIL"}', values: 7x29 _ 0x30}
      - {series: 'simhealth_episodes_total{status="DEGRADED"}', values: 0+500x29 _ 0+500x30}
      - {series: 'simhealth_episodes_total{status="INVALID"}', values: 7x29 _ 0x30}
      - {series: 'simhealth_runs{state="stale"}', values: 0x9 1x10 0x40}
      - {series: simhealth_refusals_total, values: 0x9 1x19 _ 0x30}
      - {series: 'simhealth_flags_total{flag="DATA_GAP"}', values: 0x30 64x30}
      - {series: simhealth_store_failing, values: 0x9 1 0x50}
      - {series: simhealth_commit_seconds_total, values: 0+20x29 _ 0+20x30}
      - {series: simhealth_memory_bytes, values: 50x60}
      - {series: simhealth_memory_limit_bytes, values: 100x60}
      - {series: simhealth_store_bytes, values: 101x60}
      - {series: simhealth_store_limit_bytes, values: 100x60}
    promql_expr_test:
      - expr: count_over_time(ALERTS{alertstate="firing"}[1h])
        eval_time: 60m
        exp_samples: []

  - name: one failure alerts at once with a link, and clears
    interval: 1m
    input_series:
      - {series: 'simhealth_flags_total{flag="TUNNEL", instance="sim:7451"}', values: 0x14 1x30}
    alert_rule_test:
      - {alertname: SimhealthEpisodesFailed, eval_time: 14m}
      - alertname: SimhealthEpisodesFailed
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, flag: TUNNEL, instance: "sim:7451"}
            exp_annotations:
              summary: Episodes have failed with TUNNEL
              runbook_url: http://sim:7451/#/help/TUNNEL
              description: About 1 in 10 minutes. The runs are at http://sim:7451/#/runs?flag=TUNNEL
      - {alertname: SimhealthEpisodesFailed, eval_time: 26m}

  - name: a flag that fails nothing alerts under its own name
    interval: 1m
    input_series:
      - {series: 'simhealth_flags_total{flag="CREEP", instance="sim:7451"}', values: 0x14 1x30}
    alert_rule_test:
      - {alertname: SimhealthPhysicsInDoubt, eval_time: 14m}
      - alertname: SimhealthPhysicsInDoubt
        eval_time: 15m
        exp_alerts:
          - exp_labels: {severity: info, flag: CREEP, instance: "sim:7451"}
            exp_annotations:
              summary: Episodes have met CREEP
              runbook_url: http://sim:7451/#/help/CREEP
              description: About 1 in 10 minutes. They fail only where a policy escalates it. The runs are at http://sim:7451/#/runs?flag=CREEP
      - {alertname: SimhealthPhysicsInDoubt, eval_time: 26m}

  - name: the failed share counts for each daemon, and only with enough episodes
    interval: 1m
    input_series:
      - {series: 'simhealth_episodes_total{instance="many", status="OK"}', values: 0+90x45}
      - {series: 'simhealth_episodes_total{instance="many", status="INVALID"}', values: 0+10x45}
      - {series: 'simhealth_episodes_total{instance="rare", status="OK"}', values: 0+990x45}
      - {series: 'simhealth_episodes_total{instance="rare", status="INVALID"}', values: 0+10x45}
      - {series: 'simhealth_episodes_total{instance="few", status="OK"}', values: 0x45}
      - {series: 'simhealth_episodes_total{instance="few", status="INVALID"}', values: 0+1x45}
    promql_expr_test:
      - expr: &firing count by (alertname, instance, severity) (ALERTS{alertstate="firing"})
        eval_time: 45m
        exp_samples:
          - {labels: '{alertname="SimhealthManyEpisodesFail", instance="many", severity="warning"}', value: 1}

  - name: lasting trouble with senders
    interval: 1m
    input_series:
      - {series: 'simhealth_runs{state="stale"}', values: 1x20}
      - {series: 'simhealth_runs{state="closed"}', values: 40x20}
      - {series: 'simhealth_flags_total{flag="DATA_GAP"}', values: 0+1x20}
      - {series: simhealth_refusals_total, values: 0+1x20}
    promql_expr_test:
      - {expr: *firing, eval_time: 14m, exp_samples: []}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="SimhealthRunSilent", severity="warning"}', value: 1}
          - {labels: '{alertname="SimhealthFramesMissing", severity="warning"}', value: 1}
          - {labels: '{alertname="SimhealthMessagesRefused", severity="warning"}', value: 1}

  - name: a daemon that is down or cannot write is critical within minutes
    interval: 1m
    input_series:
      - {series: 'up{job="simhealth", instance="down"}', values: 0x5}
      - {series: 'up{job="another", instance="not ours"}', values: 0x5}
      - {series: 'simhealth_store_failing{instance="full"}', values: 1x5}
      - {series: 'simhealth_store_damaged{instance="worn"}', values: 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 2m
        exp_samples:
          - {labels: '{alertname="SimhealthDown", instance="down", severity="critical"}', value: 1}
          - {labels: '{alertname="SimhealthStoreFailing", instance="full", severity="critical"}', value: 1}
          - {labels: '{alertname="SimhealthStoreDamaged", instance="worn", severity="warning"}', value: 1}

  - name: capacity, where a limit of 0 is no limit
    interval: 1m
    input_series:
      - {series: 'simhealth_commit_seconds_total{instance="a"}', values: 0+58x35}
      - {series: 'simhealth_memory_bytes{instance="a"}', values: 87x35}
      - {series: 'simhealth_memory_limit_bytes{instance="a"}', values: 100x35}
      - {series: 'simhealth_store_bytes{instance="a"}', values: 120x35}
      - {series: 'simhealth_store_limit_bytes{instance="a"}', values: 100x35}
      - {series: 'simhealth_store_bytes{instance="unlimited"}', values: 120x35}
      - {series: 'simhealth_store_limit_bytes{instance="unlimited"}', values: 0x35}
      - {series: 'simhealth_fleet_store_bytes{instance="view"}', values: 120x35}
      - {series: 'simhealth_fleet_store_limit_bytes{instance="view"}', values: 100x35}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples:
          - {labels: '{alertname="SimhealthWriterSaturated", instance="a", severity="warning"}', value: 1}
          - {labels: '{alertname="SimhealthMemoryNearLimit", instance="a", severity="warning"}', value: 1}
          - {labels: '{alertname="SimhealthStoreOverLimit", instance="a", severity="warning"}', value: 1}
          - {labels: '{alertname="SimhealthFleetOverLimit", severity="warning"}', value: 1}

  - name: shipping that lags, is refused or loses history
    interval: 1m
    input_series:
      - {series: 'simhealth_ship_lag_seconds{instance="cut off"}', values: 0+60x10}
      - {series: 'simhealth_ship_lag_seconds{instance="keeping up"}', values: 1x10}
      - {series: 'simhealth_ship_refused{instance="copy"}', values: 1x10}
      - {series: 'simhealth_ship_lost_total{instance="full", what="runs"}', values: 0+1x10}
      - {series: 'simhealth_ship_lost_total{instance="long ago", what="runs"}', values: 5x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples:
          - {labels: '{alertname="SimhealthShippingLags", instance="cut off", severity="warning"}', value: 1}
          - {labels: '{alertname="SimhealthShippingRefused", instance="copy", severity="critical"}', value: 1}
          - {labels: '{alertname="SimhealthHistoryNotShipped", instance="full", severity="warning"}', value: 1}
