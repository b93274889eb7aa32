# A whole Prometheus configuration for one simhealthd. Merge it into yours, and keep the job's name.
rule_files:
  - alerts.yml

scrape_configs:
  - job_name: simhealth
    scrape_interval: 15s
    static_configs:
      - targets: ["127.0.0.1:7451"]
    # For a daemon started with --tokens, a file that holds just a read token:
    # authorization:
    #   credentials_file: /etc/prometheus/simhealth.token
