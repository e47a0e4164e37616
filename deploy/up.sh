#!/bin/sh
# Starts docker-compose.yml, after adding to .env any secret that it lacks. Arguments go to `docker compose up`.
set -eu
cd "$(dirname "$0")/.."

add() {
  grep -q "^$1=" .env && return
  # A file that was edited by hand may not end its last line.
  [ -z "$(tail -c 1 .env)" ] || echo >>.env
  echo "$1=$2" >>.env
}

(umask 077 && touch .env)
# The services run as whoever sets them up, so that both can write in the data folder. A cluster that has already run
# keeps the user who owns its files, and root is never chosen.
user="${SUDO_UID:-$(id -u)}:${SUDO_GID:-$(id -g)}"
grep -q "^REDIS_PASSWORD=" .env || [ "${user%:*}" = 0 ] || add SHARDRANK_USER "$user"
for name in SHARDRANK_TOKEN REDIS_PASSWORD GRAFANA_PASSWORD; do
  add "$name" "$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done

docker compose up --build --detach --wait "$@"
echo "Dashboard: http://127.0.0.1:7070  Grafana: http://127.0.0.1:3000 (user admin)  Secrets: $PWD/.env"
