# spillover decides these alerts itself, so that `spillover backtest` tells the truth. Prometheus only forwards them.
groups:
  - name: spillover-incidents
    rules:
      - alert: SpilloverIncident
        # The range carries an alert over a restart of `serve`, which would otherwise page twice.
        expr: max by (kind, scope, channel, signal, severity, incident) (max_over_time(spillover_alert_active[3m])) == 1
        annotations:
          # A channel chooses its own name, and chat services read some characters as mentions or links.
          summary: >-
            {{ $labels.kind | title }} alert on {{ $labels.signal }} in the {{ $labels.scope }}
            {{ reReplaceAll "[^\\p{L}\\p{N}_ -]" "_" $labels.channel }}
          console: "{{ $externalLabels.console }}/incidents/{{ $labels.incident }}"
          runbook: docs/runbook.md#spilloverincident
