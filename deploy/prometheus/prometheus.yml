global:
  scrape_interval: 15s
  evaluation_interval: 15s
  external_labels:
    # The console's address as operators see it. Alerts link to it.
    console: http://localhost:8750

rule_files:
  - rules/*.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  - job_name: serve
    authorization:
      credentials_file: /run/secrets/spillover_password
    static_configs:
      - targets: ["serve:8750"]

  # A service's name resolves to all of its replicas.
  - job_name: scoring
    dns_sd_configs:
      - { names: [scoring], type: A, port: 8751 }

  - job_name: windowing
    dns_sd_configs:
      - { names: [windowing], type: A, port: 8751 }

  - job_name: estimator
    dns_sd_configs:
      - { names: [estimator], type: A, port: 8751 }

  # One whose profile is off has no address, and so no target.
  - job_name: collectors
    dns_sd_configs:
      - { names: [telegram, x], type: A, port: 8751 }
