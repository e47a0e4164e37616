import { readFileSync } from "node:fs";
import { validate } from "dockerfile-utils";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { run } from "../test/support/containers.js";

const read = (path) => readFileSync(path, "utf8");
const alerts = parse(read("deploy/prometheus/alerts.yml")).groups.flatMap(({ rules }) => rules);

test("Prometheus accepts its configuration, and the rule tests pass", async () => {
  expect((await run("promtool", ["check", "config", "deploy/prometheus/prometheus.yml"])).stdout).toContain("SUCCESS");
  expect((await run("promtool", ["test", "rules", "deploy/prometheus/alerts.test.yml"])).stdout).toContain("SUCCESS");
});

test.for(alerts)("$alert is tested silent and firing, and has a runbook", ({ alert, annotations }) => {
  const checks = parse(read("deploy/prometheus/alerts.test.yml")).tests.flatMap((one) => one.alert_rule_test);
  const fires = checks.filter(({ alertname }) => alertname === alert).map((check) => "exp_alerts" in check);
  expect(new Set(fires)).toEqual(new Set([false, true]));
  expect(annotations.runbook).toBe(`docs/runbooks.md#${alert.toLowerCase()}`);
  expect(read("docs/runbooks.md")).toContain(`\n## ${alert}\n`);
});

test("the Dockerfile is valid, copies only what its context holds, and ends as a user other than root", () => {
  const dockerfile = read("deploy/Dockerfile");
  expect(validate(dockerfile)).toEqual([]);
  const copied = Array.from(dockerfile.matchAll(/^COPY (?!--from)(.*) \S+$/gm), ([, paths]) => paths.split(" ")).flat();
  expect(read("deploy/Dockerfile.dockerignore").match(/(?<=^!).*/gm)).toEqual(copied);
  expect(dockerfile.slice(dockerfile.lastIndexOf("FROM "))).toMatch(/^USER [1-9]\d*:[1-9]\d*$/m);
});

test("the chart deploys this package's version", () => {
  expect(parse(read("deploy/helm/shardrank/Chart.yaml")).appVersion).toBe(JSON.parse(read("package.json")).version);
});
