# For the cluster. With `spillover run`, leave this file out.
groups:
  - name: spillover-workers
    rules:
      - alert: SpilloverWorkerAbsent
        # A replica that waits for Kafka or the store does no more than one that is gone.
        expr: >-
          label_replace(absent(spillover_worker_ready{stage="scoring"} == 1), "stage", "scoring", "", "")
          or label_replace(absent(spillover_worker_ready{stage="windowing"} == 1), "stage", "windowing", "", "")
          or label_replace(absent(spillover_worker_ready{stage="estimator"} == 1), "stage", "estimator", "", "")
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No {{ $labels.stage }} worker is working
          runbook: docs/runbook.md#spilloverworkerabsent

      - alert: SpilloverLag
        # A record holds many messages, so time says more than the count, unless nothing is being finished at all.
        expr: >-
          sum by (stage) (rate(spillover_worker_latency_seconds_sum{lane="live"}[5m]))
          / sum by (stage) (rate(spillover_worker_latency_seconds_count{lane="live"}[5m])) > 120
          or (
          sum by (stage) (spillover_worker_lag_records{lane="live"}) > 0
          unless sum by (stage) (rate(spillover_worker_messages_total{lane="live"}[5m])) > 0
          )
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: Live messages are waiting minutes for {{ $labels.stage }}
          runbook: docs/runbook.md#spilloverlag

      - alert: SpilloverDeadLetters
        # The second half catches a counter's first value, which `increase` cannot see.
        expr: >-
          sum by (stage) (
          increase(spillover_worker_dead_letters_total[30m]) > 0
          or (spillover_worker_dead_letters_total > 0 unless spillover_worker_dead_letters_total offset 30m)
          )
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.stage }} worker has set records aside
          runbook: docs/runbook.md#spilloverdeadletters
