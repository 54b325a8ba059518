apiVersion: 1
providers:
  - name: spillover
    folder: spillover
    type: file
    options:
      path: /etc/grafana/dashboards
