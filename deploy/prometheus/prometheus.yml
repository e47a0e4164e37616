global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [alerts.yml]

scrape_configs:
  # Compose's DNS answers a service's name with the address of every replica, so scaling needs no change here.
  - job_name: shardrank
    dns_sd_configs:
      - names: [coordinator, mapper, reducer]
        type: A
        port: 7070
        refresh_interval: 5s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: job
        replacement: shardrank-$1
