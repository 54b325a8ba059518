rule_files: [../rules/incidents.yml]

tests:
  - name: an alert is forwarded at once, outlasts a short gap and then ends
    external_labels: { console: "https://console.example" }
    interval: 1m
    input_series:
      - { series: 'spillover_alert_active{kind="surge",scope="channel",channel="<!here>",signal="toxicity",severity="critical",incident="i1",instance="a"}', values: _x5 1x2 stale _ 1 stale }
    alert_rule_test:
      - { eval_time: 4m, alertname: SpilloverIncident, exp_alerts: [] }
      - { eval_time: 15m, alertname: SpilloverIncident, exp_alerts: [] }
      - eval_time: 9m
        alertname: SpilloverIncident
        exp_alerts:
          - exp_labels: { kind: surge, scope: channel, channel: "<!here>", signal: toxicity, severity: critical, incident: i1 }
            exp_annotations:
              summary: Surge alert on toxicity in the channel __here_
              console: https://console.example/incidents/i1
              runbook: docs/runbook.md#spilloverincident
