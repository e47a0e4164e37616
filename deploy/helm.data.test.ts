import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, parseAllDocuments } from "yaml";
import { drawJobs, runAll, Workload } from "../loadtest/load/workload.js";
import { rehearse, run } from "../test/support/containers.js";
import { folderWith } from "../test/support/files.js";

const CHART = "deploy/helm/shardrank";
const EVERYTHING =
  "autoscaling.enabled=true,monitoring.enabled=true,data.existingClaim=warehouse,data.spill=/data/spill";

async function render(settings, release = "test") {
  const args = ["template", release, CHART, "--namespace=ranking", ...(settings ? [`--set=${settings}`] : [])];
  const objects = parseAllDocuments((await run("helm", args)).stdout).map((document) => document.toJS());
  return (...kinds) => objects.filter((object) => kinds.includes(object?.kind));
}

test.for(["", EVERYTHING])("helm lint passes with [%s]", async (settings) => {
  expect((await run("helm", ["lint", "--strict", CHART, `--set=${settings}`])).stdout).toContain("0 chart(s) failed");
});

test("each install makes its own secrets, unless it is given them", async () => {
  const [first, second] = [(await render())("Secret")[0].data, (await render())("Secret")[0].data];
  expect(new Set([...Object.values(first), ...Object.values(second)]).size).toBe(4);
  const given = await render("existingSecret=mine,redis.existingUrlSecret=my-redis");
  expect(given("Secret", "StatefulSet")).toEqual([]);
  for (const { spec } of given("Deployment")) {
    const { env } = spec.template.spec.containers[0];
    expect(env.map(({ valueFrom }) => valueFrom.secretKeyRef.name)).toEqual(["mine", "my-redis"]);
  }
});

test("autoscaling takes over the workers' replicas, and follows their own queues", async () => {
  const find = await render(EVERYTHING);
  const unmanaged = find("Deployment").filter(({ spec }) => spec.replicas === undefined);
  expect(find("ScaledObject").map(({ spec }) => [spec.scaleTargetRef.name, spec.triggers[0].metadata.query])).toEqual(
    unmanaged.map(({ metadata: { name, labels } }) => [
      name,
      expect.stringContaining(
        `shardrank_queue_depth{namespace="ranking", queue="${labels["app.kubernetes.io/component"]}"}`,
      ),
    ]),
  );
  expect(unmanaged).toHaveLength(2);
});

test("the chart carries the same alerts and dashboard as Compose", async () => {
  const find = await render(EVERYTHING);
  expect(find("PrometheusRule")[0].spec).toEqual(parse(readFileSync("deploy/prometheus/alerts.yml", "utf8")));
  expect(find("ConfigMap")[0].data["shardrank.json"]).toBe(readFileSync("deploy/grafana/shardrank.json", "utf8"));
});

test("the longest release name still gives valid names", async () => {
  for (const { metadata } of (await render("", "r".repeat(53)))("Service", "Deployment")) {
    expect(metadata.name).toMatch(/^[a-z][a-z\d-]{0,62}$/);
  }
});

/** What the kubelet does: it reads Secrets, expands `$(NAME)`, and looks up named ports. */
function containerOf({ metadata, spec }, secrets) {
  const { containers, volumes = [] } = spec.template.spec;
  const [{ args, env: entries, volumeMounts, ports, readinessProbe, livenessProbe }] = containers;
  const env = {};
  const expanded = (text) => text.replace(/\$\((\w+)\)/g, (whole, name) => env[name] ?? whole);
  for (const { name, value, valueFrom: { secretKeyRef } = {} } of entries) {
    const secret = secrets.find((object) => object.metadata.name === secretKeyRef?.name);
    env[name] = secretKeyRef ? atob(secret.data[secretKeyRef.key]) : expanded(value);
  }
  const claimOf = (name) => volumes.find((volume) => volume.name === name)?.persistentVolumeClaim?.claimName;
  const target = ({ path, port }) => ({ path, port: ports.find(({ name }) => name === port).containerPort });
  return {
    host: metadata.name,
    args: args.map(expanded),
    env,
    volumes: Object.fromEntries(volumeMounts.map(({ name, mountPath }) => [mountPath, claimOf(name)])),
    probe: readinessProbe.exec?.command ?? target(readinessProbe.httpGet),
    liveness: livenessProbe.httpGet && target(livenessProbe.httpGet),
  };
}

test.for(["", EVERYTHING])(
  "the chart's commands start a cluster that gives right answers with [%s]",
  async (settings) => {
    const find = await render(settings);
    const containers = [...find("StatefulSet"), ...find("Deployment")].map((object) =>
      containerOf(object, find("Secret")),
    );
    const { started, folderOf } = await rehearse(containers);
    const [redis, coordinator] = started;
    const workload = new Workload(folderWith(), folderOf("warehouse"));
    const specs = drawJobs("helm", 4);
    await workload.prepare(specs);
    const options = { cluster: coordinator.url, token: coordinator.env.SHARDRANK_TOKEN };
    const verdicts = await runAll(specs, 2, (spec) => workload.run(spec, options, 60_000));
    expect(verdicts.filter(({ outcome }) => outcome !== "right")).toEqual([]);

    // Without Redis, every pod must leave its Service, and none may be restarted.
    await redis.stop();
    for (const [place, { address }] of [...started.entries()].slice(1)) {
      const isOk = async ({ port, path }) => (await fetch(`http://${address}:${port}${path}`)).ok;
      await expect.poll(() => isOk(containers[place].probe), { timeout: 30_000 }).toBe(false);
      expect(await isOk(containers[place].liveness)).toBe(true);
    }
  },
);
