# Scrapes the routers of compose.yaml.
global:
  scrape_interval: 15s
  evaluation_interval: 15s
rule_files: [alerts.yml]
scrape_configs:
  - job_name: hookweir
    static_configs:
      - targets: ["router-1:8471", "router-2:8471"]
