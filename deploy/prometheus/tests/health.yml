rule_files: [../rules/health.yml]

tests:
  - name: serve goes down
    interval: 1m
    input_series:
      - { series: 'up{job="serve"}', values: 1x9 0x10 }
    alert_rule_test:
      - { eval_time: 11m, alertname: SpilloverAbsent, exp_alerts: [] }
      - eval_time: 13m
        alertname: SpilloverAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Prometheus cannot reach spillover, so no incident can page
              runbook: docs/runbook.md#spilloverabsent

  - name: serve was never a target
    interval: 1m
    input_series:
      - { series: 'up{job="other"}', values: 1x10 }
    alert_rule_test:
      - { eval_time: 1m, alertname: SpilloverAbsent, exp_alerts: [] }
      - eval_time: 3m
        alertname: SpilloverAbsent
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: Prometheus cannot reach spillover, so no incident can page
              runbook: docs/runbook.md#spilloverabsent

  - name: a problem lasts
    interval: 1m
    input_series:
      - { series: 'spillover_problems', values: 0x9 1x20 }
    alert_rule_test:
      - { eval_time: 15m, alertname: SpilloverProblem, exp_alerts: [] }
      - eval_time: 21m
        alertname: SpilloverProblem
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A part of spillover is failing, and the console says which
              runbook: docs/runbook.md#spilloverproblem

  - name: one collector stops, another restarts, and neither is at its cap
    interval: 1m
    input_series:
      - { series: 'spillover_collector_stopped{platform="x",cause="silent"}', values: 0x9 1x10 }
      - { series: 'spillover_collector_stopped{platform="x",cause="cap"}', values: 0x20 }
      - { series: 'spillover_collector_stopped{platform="telegram",cause="silent"}', values: 0x11 1 1 0x6 }
    alert_rule_test:
      - { eval_time: 11m, alertname: SpilloverCollectorSilent, exp_alerts: [] }
      - { eval_time: 13m, alertname: SpilloverBudgetSpent, exp_alerts: [] }
      - eval_time: 13m
        alertname: SpilloverCollectorSilent
        exp_alerts:
          - exp_labels: { platform: x, severity: critical }
            exp_annotations:
              summary: Nothing is arriving from the x collector
              runbook: docs/runbook.md#spillovercollectorsilent

  - name: a channel stays unreadable
    interval: 1m
    input_series:
      - { series: 'spillover_collector_faults{platform="telegram"}', values: 0x9 2x40 }
    alert_rule_test:
      - { eval_time: 35m, alertname: SpilloverChannelsUnreadable, exp_alerts: [] }
      - eval_time: 41m
        alertname: SpilloverChannelsUnreadable
        exp_alerts:
          - exp_labels: { platform: telegram, severity: warning }
            exp_annotations:
              summary: Some of the telegram watchlist cannot be read
              runbook: docs/runbook.md#spilloverchannelsunreadable

  - name: the network stops moving
    interval: 1m
    input_series:
      - { series: 'spillover_network_age_seconds', values: 0+60x80 }
      - { series: 'spillover_stored_messages', values: 9x80 }
    alert_rule_test:
      - { eval_time: 65m, alertname: SpilloverNetworkStale, exp_alerts: [] }
      - eval_time: 72m
        alertname: SpilloverNetworkStale
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The network is out of date, and alerts with it
              runbook: docs/runbook.md#spillovernetworkstale

  - name: messages come and no network does
    interval: 1m
    input_series:
      - { series: 'spillover_stored_messages', values: 0x19 9x20 }
    alert_rule_test:
      - { eval_time: 25m, alertname: SpilloverNetworkStale, exp_alerts: [] }
      - eval_time: 31m
        alertname: SpilloverNetworkStale
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The network is out of date, and alerts with it
              runbook: docs/runbook.md#spillovernetworkstale

  - name: most messages are unscored, once there are enough to tell
    interval: 1m
    input_series:
      - { series: 'spillover_recent_unscored_ratio', values: 0.9x80 }
      - { series: 'spillover_recent_messages', values: 4x39 200x40 }
    alert_rule_test:
      - { eval_time: 60m, alertname: SpilloverUnscoredShare, exp_alerts: [] }
      - eval_time: 71m
        alertname: SpilloverUnscoredShare
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Most of the last hour's messages have no toxicity
              runbook: docs/runbook.md#spilloverunscoredshare

  - name: the budget runs low
    interval: 1m
    input_series:
      - { series: 'spillover_collector_read_today{platform="x"}', values: 0+100x20 }
      - { series: 'spillover_collector_daily_cap{platform="x"}', values: 2000x20 }
    alert_rule_test:
      - { eval_time: 15m, alertname: SpilloverBudgetLow, exp_alerts: [] }
      - eval_time: 17m
        alertname: SpilloverBudgetLow
        exp_alerts:
          - exp_labels: { platform: x, severity: warning }
            exp_annotations:
              summary: The x collector has read four fifths of today's cap
              runbook: docs/runbook.md#spilloverbudgetlow

  - name: the budget runs out, and that is the only page
    interval: 1m
    input_series:
      - { series: 'spillover_collector_read_today{platform="x"}', values: 0+100x17 1995x2 }
      - { series: 'spillover_collector_stopped{platform="x",cause="cap"}', values: 0x17 1x2 }
      - { series: 'spillover_collector_daily_cap{platform="x"}', values: 2000x20 }
    alert_rule_test:
      - { eval_time: 20m, alertname: SpilloverBudgetLow, exp_alerts: [] }
      - { eval_time: 20m, alertname: SpilloverCollectorSilent, exp_alerts: [] }
      - { eval_time: 19m, alertname: SpilloverBudgetSpent, exp_alerts: [] }
      - eval_time: 20m
        alertname: SpilloverBudgetSpent
        exp_alerts:
          - exp_labels: { platform: x, severity: critical }
            exp_annotations:
              summary: The x collector has reached its cap, and reads nothing until midnight UTC
              runbook: docs/runbook.md#spilloverbudgetspent
