# Merge this into your Prometheus configuration. The rules and the dashboard expect the job to be called shunt.
rule_files:
  - routing-rules.yml

scrape_configs:
  - job_name: shunt
    # With --token-file:
    # authorization:
    #   credentials_file: /etc/prometheus/shunt-token
    static_configs:
      - targets: ["127.0.0.1:8099"]
