rule_files: [../rules/workers.yml]

tests:
  - name: the last replica of a stage vanishes
    interval: 1m
    input_series:
      - { series: 'spillover_worker_ready{stage="scoring",instance="a"}', values: 0x20 }
      - { series: 'spillover_worker_ready{stage="scoring",instance="b"}', values: 1x9 stale }
      - { series: 'spillover_worker_ready{stage="windowing"}', values: 1x20 }
      - { series: 'spillover_worker_ready{stage="estimator"}', values: 1x20 }
    alert_rule_test:
      - { eval_time: 13m, alertname: SpilloverWorkerAbsent, exp_alerts: [] }
      - eval_time: 16m
        alertname: SpilloverWorkerAbsent
        exp_alerts:
          - exp_labels: { stage: scoring, severity: critical }
            exp_annotations:
              summary: No scoring worker is working
              runbook: docs/runbook.md#spilloverworkerabsent

  - name: live messages take minutes, while a slow backfill is no fault
    interval: 1m
    input_series:
      - { series: 'spillover_worker_latency_seconds_sum{stage="scoring",lane="live"}', values: 0+10x19 3190+3000x20 }
      - { series: 'spillover_worker_latency_seconds_count{stage="scoring",lane="live"}', values: 0+10x40 }
      - { series: 'spillover_worker_latency_seconds_sum{stage="scoring",lane="backfill"}', values: 0+90000x40 }
      - { series: 'spillover_worker_latency_seconds_count{stage="scoring",lane="backfill"}', values: 0+10x40 }
    alert_rule_test:
      - { eval_time: 19m, alertname: SpilloverLag, exp_alerts: [] }
      - eval_time: 30m
        alertname: SpilloverLag
        exp_alerts:
          - exp_labels: { stage: scoring, severity: critical }
            exp_annotations:
              summary: Live messages are waiting minutes for scoring
              runbook: docs/runbook.md#spilloverlag

  - name: records wait and none is finished
    interval: 1m
    input_series:
      - { series: 'spillover_worker_lag_records{stage="windowing",lane="live"}', values: 7x40 }
      - { series: 'spillover_worker_messages_total{stage="windowing",lane="live"}', values: 0+10x19 190x20 }
    alert_rule_test:
      - { eval_time: 19m, alertname: SpilloverLag, exp_alerts: [] }
      - eval_time: 31m
        alertname: SpilloverLag
        exp_alerts:
          - exp_labels: { stage: windowing, severity: critical }
            exp_annotations:
              summary: Live messages are waiting minutes for windowing
              runbook: docs/runbook.md#spilloverlag

  - name: the first dead letter
    interval: 1m
    input_series:
      - { series: 'spillover_worker_dead_letters_total{stage="scoring"}', values: _x40 1x50 }
    alert_rule_test:
      - { eval_time: 39m, alertname: SpilloverDeadLetters, exp_alerts: [] }
      - { eval_time: 80m, alertname: SpilloverDeadLetters, exp_alerts: [] }
      - eval_time: 42m
        alertname: SpilloverDeadLetters
        exp_alerts:
          - exp_labels: { stage: scoring, severity: warning }
            exp_annotations:
              summary: The scoring worker has set records aside
              runbook: docs/runbook.md#spilloverdeadletters

  - name: a later dead letter
    interval: 1m
    input_series:
      - { series: 'spillover_worker_dead_letters_total{stage="scoring"}', values: 3x59 4x10 }
    alert_rule_test:
      - { eval_time: 50m, alertname: SpilloverDeadLetters, exp_alerts: [] }
      - eval_time: 62m
        alertname: SpilloverDeadLetters
        exp_alerts:
          - exp_labels: { stage: scoring, severity: warning }
            exp_annotations:
              summary: The scoring worker has set records aside
              runbook: docs/runbook.md#spilloverdeadletters
