import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { chromium } from "playwright-core";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { startCluster } from "../../../loadtest/harness/cluster.js";
import { range } from "../../../shared/model/collections.js";
import { folderWith } from "../../../test/support/files.js";
import { top } from "../../index.js";

const TOKEN = "dashboard-token-51c9";
const MARKUP = "<img src=x onerror=alert(1)>";
const BAD_FILE = "<b>bad.csv";

const lines = range(40_000).map((row) => `${row % 5 < 3 ? MARKUP : `page${row % 97}`},${row}\n`);
const root = folderWith({ "skewed.csv": `page,score\n${lines.join("")}`, [BAD_FILE]: "page,score\na,1\nb,2\nc,3,4\n" });
const cluster = await startCluster({ dataRoots: [root], token: TOKEN });
const executablePath = execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath });
afterAll(() => Promise.all([browser.close(), cluster.stop()]));

const run = (file, options) =>
  top(join(root, file), { by: "page", score: "score", cluster: cluster.url, token: TOKEN, ...options }).then(
    (job) => job,
  );

/** Any request to another origin, script error or breach of the policy fails the test. */
async function open(url = cluster.url, token = TOKEN) {
  const page = await browser.newPage();
  const offences = [];
  page.on("request", (request) => request.url().startsWith(`${new URL(url).origin}/`) || offences.push(request.url()));
  page.on("pageerror", (error) => offences.push(error.message));
  page.on("console", (message) => {
    // A refused token and a stopped coordinator are logged as failed loads.
    if (message.type() === "error" && !message.text().startsWith("Failed to load")) offences.push(message.text());
  });
  onTestFinished(async () => {
    await page.close();
    expect(offences).toEqual([]);
  });
  await page.goto(url);
  if (token) await logIn(page, token);
  return page;
}

async function logIn(page, token) {
  await page.getByLabel("SHARDRANK_TOKEN").fill(token);
  await page.getByRole("button", { name: "Open" }).click();
}

const textOf = (locator) => expect.poll(() => locator.allTextContents(), { timeout: 30_000 });

test("it shows nothing without the right token, and keeps that token over a reload", async () => {
  const page = await open(cluster.url, "a guess");
  await page.getByText("That token was refused.").waitFor();
  expect(await page.locator("main").count()).toBe(0);
  await logIn(page, TOKEN);
  await page.getByText("No jobs yet").waitFor();
  await page.reload();
  await page.getByText("1 mapper").waitFor();
  expect(page.url()).not.toContain(TOKEN);
});

test("a job appears live, with its tasks, partitions and hot keys, and users' text stays text", async () => {
  const page = await open();
  await page.locator(".throughput").waitFor();
  const moved = page
    .locator(".throughput strong")
    .first()
    .filter({ hasNotText: /^0\/s$/ })
    .waitFor();
  const { report } = await run("skewed.csv", { name: MARKUP, reducers: 4, splitSize: "256KB" });
  const [stage] = report.stages;
  await moved;
  await textOf(page.locator(".summary h2 > :is(b, .badge)")).toEqual([MARKUP, "succeeded"]);
  await textOf(page.locator(".partition title")).toEqual(
    stage.partitions.map(({ rows }, place) => expect.stringContaining(`Partition ${place}: ${rows} rows`)),
  );
  const [key, share, shuffledShare] = await page.locator(".keys tbody tr").first().locator("td").allTextContents();
  expect(key).toBe(MARKUP);
  expect(Number.parseFloat(share)).toBeCloseTo(60, -1);
  expect(Number.parseFloat(shuffledShare)).toBeLessThan(10);
  expect(await page.locator(".attempt.committed").count()).toBe(stage.mapTasks + stage.reduceTasks);
  await textOf(page.locator(".timeline text.left")).toEqual(
    [/^mapper-/, /^reducer-/].map((id) => expect.stringMatching(id)),
  );
  expect(await page.locator("main img").count()).toBe(0);
});

test("a failed job shows its file, line and remedy, and can be linked to", async () => {
  const { message, hint } = await run(BAD_FILE, { name: "ragged" }).catch((error) => error);
  expect(message).toContain(`${BAD_FILE}:4`);
  await run("skewed.csv", { name: "later" });
  const page = await open();
  await page.getByRole("link", { name: "ragged" }).click();
  await page.reload();
  await textOf(page.locator(".summary .error")).toEqual([expect.stringContaining(message + hint)]);
});

test("a job that waits says why, and cancelling it takes a confirmation", async () => {
  await cluster.reducers[0].stop();
  onTestFinished(() => cluster.reducers[0].start());
  const ended = run("skewed.csv", { name: "stuck" }).catch((error) => error);
  const page = await open();
  await textOf(page.locator(".doing")).toEqual(["waiting for a reducer"]);
  await textOf(page.locator("header .alarming dt")).toEqual(["0 reducers"]);
  const posts = [];
  page.on("request", (request) => request.method() === "POST" && posts.push(request.url()));
  for (const answer of ["dismiss", "accept"]) {
    page.once("dialog", (dialog) => dialog[answer]());
    await page.getByRole("button", { name: "Cancel job" }).click();
  }
  await textOf(page.locator(".summary .badge")).toEqual(["cancelled"]);
  expect(posts).toHaveLength(1);
  expect((await ended).code).toBe("CANCELLED");
});

test("it says when the coordinator is away, and goes on when it is back", async () => {
  const page = await open();
  await page.locator("main").waitFor();
  await cluster.coordinators[0].kill();
  await textOf(page.getByRole("alert")).toEqual([expect.stringContaining("does not answer")]);
  await cluster.coordinators[0].start();
  await textOf(page.locator(".trouble")).toEqual([""]);
});

test("a cluster with no token asks for none, and its page allows no outside source", async () => {
  const bare = await startCluster({ mappers: 0, reducers: 0 });
  onTestFinished(() => bare.stop());
  const page = await open(`${bare.url}/#no-such-job`, "");
  await page.getByText("No jobs yet").waitFor();
  const policy = (await fetch(bare.url)).headers.get("content-security-policy");
  expect(policy).toContain("default-src 'none'");
  expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
});
