import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { parse, parseAllDocuments, stringify } from "yaml";
import { drawJobs, runAll, Workload } from "../loadtest/load/workload.js";
import { rehearse, run } from "../test/support/containers.js";
import { folderWith } from "../test/support/files.js";

const CHART = "deploy/helm/shardrank";
const LEAST = "data.redisOnly=true";
const EVERYTHING =
  "autoscaling.enabled=true,monitoring.enabled=true,data.existingClaim=warehouse,data.spill=/data/spill," +
  "mapper.memory=2Gi,redis.maxmemory=512Mi,scratch.size=20Gi";

/** `settings` is text for --set, or the contents of a values file. */
async function render(settings = LEAST, release = "test") {
  const file = () =>
    `${folderWith({ "values.yaml": stringify({ data: { redisOnly: true }, ...settings }) })}/values.yaml`;
  const values = typeof settings === "string" ? `--set=${settings}` : `--values=${file()}`;
  const args = ["template", release, CHART, "--namespace=ranking", values];
  const objects = parseAllDocuments((await run("helm", args)).stdout).map((document) => document.toJS());
  return (...kinds) => objects.filter((object) => kinds.includes(object?.kind));
}

/** The container of a component, with its pod's volumes. */
async function renderPod(component, settings) {
  const objects = (await render(settings))("Deployment", "StatefulSet");
  const { containers, volumes } = objects.find(({ metadata }) => metadata.name.endsWith(component)).spec.template.spec;
  return { ...containers[0], volumes };
}

test.for([
  ["", "Set data.spill"],
  ["data.spill=/data/spill", "the pods do not share"],
  ["data.existingClaim=c,data.spill=/tmp/spill", "the pods do not share"],
  ["data.existingClaim=c,data.spill=/database", "the pods do not share"],
  [`${LEAST},data.spill=s3://b/spill`, "Choose one"],
  [`${LEAST},mapper.memory=lots`, "mapper.memory must be a size"],
  [`${LEAST},reducer.memory=2Gi,reducer.resources.limits.memory=1536Mi`, "its pods would be killed"],
  [`${LEAST},redis.maxmemory=4gb,redis.resources.limits.memory=2Gi`, "its pods would be killed"],
  [`${LEAST},redis.maxmemory=0`, "set redis.resources.limits.memory"],
  [`${LEAST},scratch.storageClassName=fast`, "needs scratch.size"],
])("[%s] is refused: %s", async ([settings, message]) => {
  await expect(render(settings)).rejects.toMatchObject({ stderr: expect.stringContaining(message) });
});

test("every service gets the exchange", async () => {
  const deployments = (await render("data.spill=s3://b/spill"))("Deployment");
  expect(deployments.map(({ spec }) => spec.template.spec.containers[0].args.at(-1))).toEqual(
    Array(3).fill("--spill=s3://b/spill"),
  );
});

test.for(["2Gi", "2GB", "2048Mi", 2 ** 31])("a memory of %s sets the process's and the container's", async (size) => {
  const settings = { mapper: { memory: size }, redis: { maxmemory: size } };
  const [mapper, redis] = [await renderPod("mapper", settings), await renderPod("redis", settings)];
  expect(mapper.args).toContain(`--memory=${2 ** 31}`);
  expect(mapper.resources).toEqual({ requests: { cpu: "2", memory: "2560Mi" }, limits: { memory: "2560Mi" } });
  expect(redis.args).toContain(`${2 ** 31}`);
  expect(redis.resources.limits).toEqual({ memory: "4096Mi" });
});

test.for([
  [{ limits: { memory: "1300Mi" } }, "1300Mi", "1300Mi"],
  [{ requests: { memory: "1Gi" } }, "1Gi", "1536Mi"],
  [{ requests: { memory: "4Gi" } }, "4Gi", "4096Mi"],
])("the user's resources %j are kept", async ([resources, request, limit]) => {
  const { requests, limits } = (await renderPod("mapper", { mapper: { resources } })).resources;
  expect([requests.memory, limits.memory]).toEqual([request, limit]);
});

test.for([
  [{}, ["--listen=*:7070", "--drain-timeout=55s"]],
  [{ listenHost: "::", terminationGracePeriodSeconds: 600 }, ["--listen=[::]:7070", "--drain-timeout=595s"]],
  [{ listenHost: "0.0.0.0", terminationGracePeriodSeconds: 3 }, ["--listen=0.0.0.0:7070", "--drain-timeout=1s"]],
  [{ extraEnv: [{ name: "SHARDRANK_DRAIN_TIMEOUT", value: "9s" }] }, ["--listen=*:7070"]],
])("%j gives %j", async ([settings, flags]) => {
  const { args } = await renderPod("reducer", settings);
  expect(args.filter((arg) => /^--(listen|drain)/.test(arg))).toEqual(flags);
});

test("the temporary folder is on a disk, of the size asked for", async () => {
  const onNode = await renderPod("mapper", { scratch: { size: "50Gi" } });
  expect(onNode.env).toContainEqual({ name: "TMPDIR", value: "/tmp" });
  expect(onNode.volumeMounts).toEqual([{ name: "tmp", mountPath: "/tmp" }]);
  expect(onNode.volumes).toEqual([{ name: "tmp", emptyDir: { sizeLimit: "50Gi" } }]);
  expect(onNode.resources.requests["ephemeral-storage"]).toBe("50Gi");
  const { volumes } = await renderPod("mapper", { scratch: { size: "50Gi", storageClassName: "fast" } });
  expect(volumes[0].ephemeral.volumeClaimTemplate.spec).toMatchObject({
    storageClassName: "fast",
    resources: { requests: { storage: "50Gi" } },
  });
});

test.for([LEAST, EVERYTHING])("helm lint passes with [%s]", async (settings) => {
  expect((await run("helm", ["lint", "--strict", CHART, `--set=${settings}`])).stdout).toContain("0 chart(s) failed");
});

test("each install makes its own secrets, unless it is given them", async () => {
  const [first, second] = [(await render())("Secret")[0].data, (await render())("Secret")[0].data];
  expect(new Set([...Object.values(first), ...Object.values(second)]).size).toBe(4);
  const given = await render(`${LEAST},existingSecret=mine,redis.existingUrlSecret=my-redis`);
  expect(given("Secret", "StatefulSet")).toEqual([]);
  for (const { spec } of given("Deployment")) {
    const { env } = spec.template.spec.containers[0];
    expect(env.flatMap(({ valueFrom }) => valueFrom?.secretKeyRef.name ?? [])).toEqual(["mine", "my-redis"]);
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
  for (const { metadata } of (await render(LEAST, "r".repeat(53)))("Service", "Deployment")) {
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

test.for([LEAST, EVERYTHING])(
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
