# Silence must never pass for calm: these fire when spillover cannot see.
groups:
  - name: spillover-health
    rules:
      - alert: SpilloverAbsent
        expr: absent(up{job="serve"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Prometheus cannot reach spillover, so no incident can page
          runbook: docs/runbook.md#spilloverabsent

      - alert: SpilloverProblem
        expr: max(spillover_problems) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: A part of spillover is failing, and the console says which
          runbook: docs/runbook.md#spilloverproblem

      - alert: SpilloverCollectorSilent
        # spillover decides this itself, so that the console, its own notices and this rule agree.
        expr: max by (platform) (spillover_collector_stopped{cause!="cap"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Nothing is arriving from the {{ $labels.platform }} collector
          runbook: docs/runbook.md#spillovercollectorsilent

      - alert: SpilloverChannelsUnreadable
        expr: max by (platform) (spillover_collector_faults) > 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Some of the {{ $labels.platform }} watchlist cannot be read
          runbook: docs/runbook.md#spilloverchannelsunreadable

      - alert: SpilloverNetworkStale
        # The second half catches a store with messages and no network yet.
        expr: >-
          min(spillover_network_age_seconds) > 3600
          or (max(spillover_stored_messages) > 0 unless on () spillover_network_age_seconds)
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: The network is out of date, and alerts with it
          runbook: docs/runbook.md#spillovernetworkstale

      - alert: SpilloverUnscoredShare
        expr: max(spillover_recent_unscored_ratio) > 0.5 and on () max(spillover_recent_messages) >= 50
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Most of the last hour's messages have no toxicity
          runbook: docs/runbook.md#spilloverunscoredshare

      - alert: SpilloverBudgetLow
        expr: >-
          max by (platform) (spillover_collector_read_today / spillover_collector_daily_cap) >= 0.8
          unless on (platform) spillover_collector_stopped == 1
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.platform }} collector has read four fifths of today's cap
          runbook: docs/runbook.md#spilloverbudgetlow

      - alert: SpilloverBudgetSpent
        expr: max by (platform) (spillover_collector_stopped{cause="cap"}) == 1
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: The {{ $labels.platform }} collector has reached its cap, and reads nothing until midnight UTC
          runbook: docs/runbook.md#spilloverbudgetspent
