import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { chmodSync, chownSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { parse, stringify } from "yaml";
import { scrape } from "../loadtest/load/usage.js";
import { drawJobs, runAll, Workload } from "../loadtest/load/workload.js";
import { sum } from "../shared/model/collections.js";
import { rehearse, run } from "../test/support/containers.js";
import { folderWith } from "../test/support/files.js";

const SECRETS = {
  SHARDRANK_TOKEN: "token-9f2c41d7",
  REDIS_PASSWORD: "redis%5b@e0/7a",
  GRAFANA_PASSWORD: "grafana-77aa",
};
const read = (path) => readFileSync(new URL(path, import.meta.url), "utf8");

async function composeConfig(variables) {
  const args = ["--file", "docker-compose.yml", "--env-file", "/dev/null", "config", "--format", "json"];
  return JSON.parse((await run("docker-compose", args, { env: { PATH: process.env.PATH, ...variables } })).stdout);
}

test.for(Object.keys(SECRETS))("%s has no default", async (name) => {
  await expect(composeConfig({ ...SECRETS, [name]: "" })).rejects.toThrow(name);
});

test("Redis is not published, and the rest only on loopback", async () => {
  const { services } = await composeConfig(SECRETS);
  const published = Object.entries(services).flatMap(([name, { ports = [] }]) =>
    ports.map((port) => [name, port.host_ip]),
  );
  expect(Object.fromEntries(published)).toEqual({
    coordinator: "127.0.0.1",
    grafana: "127.0.0.1",
    prometheus: "127.0.0.1",
  });
});

/** A copy of up.sh, with a `docker` that only prints its arguments. */
function upScript(files = {}, env = {}) {
  const folder = folderWith({ ...files, "deploy/up.sh": read("up.sh"), "bin/docker": '#!/bin/sh\necho "docker $*"' });
  chmodSync(join(folder, "bin/docker"), 0o755);
  const up = () =>
    run("sh", [join(folder, "deploy/up.sh")], { env: { ...env, PATH: `${folder}/bin:${process.env.PATH}` } });
  return { folder, up };
}

test.for([
  ["", "1234", "1234:50"],
  ["SHARDRANK_USER=7:7", "1234", "7:7"],
  ["REDIS_PASSWORD=from-an-earlier-run", "1234", undefined],
  ["", "0", undefined],
])("with [%s] in .env, up.sh run by user %s chooses %s", async ([text, SUDO_UID, expected]) => {
  const { folder, up } = upScript({ ".env": text }, { SUDO_UID, SUDO_GID: "50" });
  await up();
  expect(
    readFileSync(join(folder, ".env"), "utf8")
      .match(/(?<=^SHARDRANK_USER=).*/gm)
      ?.join(),
  ).toBe(expected);
});

test("the services share an exchange, have temporary folders on disk, and drain for their grace period", async () => {
  const { coordinator, mapper, reducer } = (await composeConfig(SECRETS)).services;
  for (const { environment, volumes, depends_on } of [coordinator, mapper, reducer]) {
    const mountAt = (path) => volumes.find(({ target }) => target === path);
    expect(mountAt(environment.SHARDRANK_SPILL)).toMatchObject({ type: "volume", source: "spill" });
    expect(mountAt(environment.TMPDIR).type).toBe("volume");
    expect(depends_on.owner.condition).toBe("service_completed_successfully");
  }
  for (const { stop_grace_period, environment } of [mapper, reducer]) {
    expect([stop_grace_period, environment.SHARDRANK_DRAIN_TIMEOUT]).toEqual(["1m0s", "55s"]);
  }
});

test.runIf(process.getuid() === 0).for([
  ["that Docker has just made", {}, 0, 1234],
  ["with files", { "a.csv": "" }, 0, 0],
  ["of another user", {}, 7, 7],
])("a data folder %s gets the right owner, and so does the exchange", async ([, files, before, after]) => {
  const { owner, mapper } = (await composeConfig({ ...SECRETS, SHARDRANK_USER: "1234:50" })).services;
  const [data, exchange] = [folderWith(files), folderWith({ "job/run": "" })];
  chownSync(data, before, before);
  const script = owner.command[0].replaceAll("$$", "$").replaceAll("/data", data).replaceAll("/var/spill", exchange);
  const [shell, ...flags] = owner.entrypoint;
  await run(shell, [...flags, script], { env: { PATH: process.env.PATH, ...owner.environment } });
  expect(mapper.user).toBe("1234:50");
  expect([data, exchange, `${exchange}/job/run`].map((path) => statSync(path).uid)).toEqual([after, 1234, 1234]);
});

test("up.sh adds the missing secrets to a private .env, once", async () => {
  const { folder, up } = upScript();
  expect((await up()).stdout).toContain("docker compose up");
  const first = readFileSync(join(folder, ".env"), "utf8");
  const secrets = Object.fromEntries(Array.from(first.matchAll(/^(\w+)=([\da-f]{48})$/gm), (line) => line.slice(1)));
  expect(Object.keys(secrets)).toEqual(Object.keys(SECRETS));
  expect(new Set(Object.values(secrets)).size).toBe(3);
  expect(statSync(join(folder, ".env")).mode & 0o777).toBe(0o600);
  await up();
  expect(readFileSync(join(folder, ".env"), "utf8")).toBe(first);
});

function containersOf({ services }) {
  return ["redis", "coordinator", "mapper", "reducer"].flatMap((host) => {
    const { command, environment, volumes, deploy, healthcheck } = services[host];
    const [form, ...check] = healthcheck.test;
    return Array(deploy?.replicas ?? 1).fill({
      host,
      args: command,
      env: environment,
      volumes: Object.fromEntries(volumes.map(({ target, source }) => [target, source])),
      probe: form === "CMD-SHELL" ? ["sh", "-c", ...check] : check,
    });
  });
}

/** Prometheus with the deployed configuration, given the answers that Compose's DNS would give. */
async function startPrometheus(started) {
  const config = parse(read("prometheus/prometheus.yml"));
  const [{ dns_sd_configs, ...job }] = config.scrape_configs;
  const [{ names, port }] = dns_sd_configs;
  const static_configs = started
    .filter(({ host }) => names.includes(host))
    .map(({ host, address }) => ({ targets: [`${address}:${port}`], labels: { __meta_dns_name: host } }));
  const folder = folderWith({
    "prometheus.yml": stringify({ ...config, scrape_configs: [{ ...job, scrape_interval: "1s", static_configs }] }),
    "alerts.yml": read("prometheus/alerts.yml"),
  });
  const listen = `${started[0].address}:9090`;
  const flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", `--web.listen-address=${listen}`];
  const child = spawn("prometheus", flags, { cwd: folder, stdio: "ignore" });
  const ended = once(child, "exit");
  onTestFinished(() => child.kill("SIGKILL") && ended);
  return async (query) => {
    const answer = await (await fetch(`http://${listen}/api/v1/query?${new URLSearchParams({ query })}`)).json();
    expect(answer.status, query).toBe("success");
    return answer.data.result.map(({ value }) => Number(value[1])).filter(Number.isFinite);
  };
}

const eventually = (check) => vi.waitFor(check, { timeout: 40_000, interval: 250 });

test("the file's commands start a cluster whose metrics feed every panel and alert", async () => {
  const { started, folderOf } = await rehearse(containersOf(await composeConfig(SECRETS)));
  const services = started.slice(1);
  const query = await startPrometheus(started);
  const workload = new Workload(folderWith(), folderOf("/srv/shardrank"));
  const specs = drawJobs("compose", 24);
  await workload.prepare(specs);
  await eventually(async () => expect(await query('up{job=~"shardrank-.+"}')).toEqual(services.map(() => 1)));

  const options = { cluster: services[0].url, token: SECRETS.SHARDRANK_TOKEN };
  const verdicts = await runAll(specs, 4, (spec) => workload.run(spec, options, 60_000));
  expect(verdicts.filter(({ outcome }) => outcome !== "right")).toEqual([]);

  for (const { host, url } of services) {
    const input = await (await fetch(`${url}/metrics`)).text();
    expect(spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" }), host).toMatchObject({ status: 0 });
    const labels = new Set(Array.from(input.matchAll(/(?<=^shardrank_\w+\{(?:.*,)?)\w+(?==)/gm), String));
    expect(["le", "kind", "queue", "state", "role", "cause", "outcome"]).toEqual(expect.arrayContaining([...labels]));
  }
  const scrapes = await Promise.all(services.map(scrape));
  const counters = { rows_read: "rowsRead", shuffle_rows: "shuffleRows", shuffle_bytes: "shuffleBytes" };
  for (const [name, field] of Object.entries({
    ...counters,
    rows_written: "rowsWritten",
    pairs_scored: "pairsScored",
  })) {
    expect(
      sum(scrapes, (metrics) => metrics.get(`shardrank_${name}_total`)),
      name,
    ).toBe(sum(verdicts, ({ report }) => report[field]));
  }

  const panels = JSON.parse(read("grafana/shardrank.json")).panels.flatMap(({ targets = [] }) => targets);
  const queries = [
    ...panels.map(({ expr }) => expr.replaceAll("$namespace", ".*").replaceAll("$__rate_interval", "2m")),
    ...new Set(read("prometheus/alerts.yml").match(/\b(shardrank_\w+|up\{.*?\})/g)),
  ];
  expect(panels.length).toBeGreaterThan(20);
  for (const text of queries) await eventually(async () => expect(await query(text), text).not.toEqual([]));

  for (const service of services.toReversed()) expect(await service.stop(), service.host).toBe(0);
  for (const secret of Object.values(SECRETS)) expect(services.map(({ log }) => log()).join()).not.toContain(secret);
});
