apiVersion: 1
providers:
  - name: shardrank
    type: file
    options:
      path: /etc/grafana/dashboards
