route:
  receiver: operators
  group_by: [alertname]
  group_wait: 30s
  group_interval: 5m
  repeat_interval: 4h
  routes:
    # One event across fifty channels is one page.
    - matchers: ['alertname="SpilloverIncident"']
      group_by: [incident]
      group_wait: 10s
      group_interval: 15m
      repeat_interval: 24h

inhibit_rules:
  - source_matchers: ['alertname=~"SpilloverWorkerAbsent|SpilloverLag"']
    target_matchers: ['alertname="SpilloverNetworkStale"']

receivers:
  # Nobody is paged until this receiver has an integration. Alerts show on Alertmanager's own page meanwhile.
  - name: operators
    # webhook_configs:
    #   - url: https://hooks.example.org/spillover
    # slack_configs:
    #   - api_url_file: /run/secrets/slack_url
    #     # Slack's default text prints labels as they are, and a channel chooses its own name.
    #     title: "spillover: {{ .Status }}"
    #     fallback: "spillover: {{ .Status }}"
    #     text: "{{ range .Alerts }}{{ .Annotations.summary }} {{ .Annotations.console }}\n{{ end }}"
