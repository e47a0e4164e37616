#!/bin/sh
# Starts docker-compose.yml, after adding to .env any secret that it lacks. Arguments go to `docker compose up`.
set -eu
cd "$(dirname "$0")/.."

(umask 077 && touch .env)
for name in SHARDRANK_TOKEN REDIS_PASSWORD GRAFANA_PASSWORD; do
  grep -q "^$name=" .env && continue
  # A file that was edited by hand may not end its last line.
  [ -z "$(tail -c 1 .env)" ] || echo >>.env
  echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')" >>.env
done

docker compose up --build --detach --wait "$@"
echo "Dashboard: http://127.0.0.1:7070  Grafana: http://127.0.0.1:3000 (user admin)  Secrets: $PWD/.env"
