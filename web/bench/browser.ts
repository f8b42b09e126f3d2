// The app in Chromium, without a GPU.
import { chromium } from "@playwright/test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { ask, given, percentile, report } from "./rig.ts";

const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1440, height: 900 } });
const [owner] = given.tokens;
const open = (place: string): Promise<unknown> => page.goto(`${given.url}/#/clusters/bench/${place}`);

/** When the text of that element next matches. */
const shown = (selector: string, pattern: string): Promise<number> =>
  page.evaluate(
    ([where = "", wanted = ""]) =>
      new Promise<number>((resolve, reject) => {
        setTimeout(() => reject(new Error(`${where} never showed ${wanted}`)), 60_000);
        const look = (): unknown =>
          new RegExp(wanted).test(document.querySelector(where)?.textContent ?? "")
            ? resolve(Date.now())
            : requestAnimationFrame(look);
        look();
      }),
    [selector, pattern],
  );

/** The time between frames, while `scrolled` moves by 300 pixels in each. */
const frames = (seconds: number, scrolled = "nothing"): Promise<number[]> =>
  page.evaluate(
    ([length, selector]) =>
      new Promise<number[]>((resolve) => {
        const times: number[] = [];
        const frame = (time: number): void => {
          times.push(time);
          document.querySelector(selector)?.scrollBy(0, 300);
          if (time - (times[0] ?? 0) < length * 1000) requestAnimationFrame(frame);
          else resolve(times.slice(1).map((each, index) => each - (times[index] ?? 0)));
        };
        requestAnimationFrame(frame);
      }),
    [seconds, scrolled] as const,
  );

/** No frame in a hundred may take longer than two at 60 a second. */
const smooth = 34;

async function firstView(): Promise<void> {
  await page.goto(given.link);
  await open("");
  await shown("main", "Nodes over time.*Busy");
  const entries = await page.evaluate(() =>
    [...performance.getEntriesByType("navigation"), ...performance.getEntriesByType("resource")].map(
      (entry) => entry.toJSON() as PerformanceResourceTiming,
    ),
  );
  report(
    "First view of a cluster, with an empty cache: sent",
    entries.reduce((sum, each) => sum + each.transferSize, 0) / 1000,
    "kB",
    300,
  );
  report("The same, unpacked", entries.reduce((sum, each) => sum + each.decodedBodySize, 0) / 1000, "kB", 300);
}

async function stateChanges(): Promise<void> {
  await open("");
  const [jobs, nodes]: [number[], number[]] = [[], []];
  for (let round = 0; round < 20; round++) {
    await open("jobs");
    const { id } = await ask<{ id: string }>(
      owner,
      "POST",
      "jobs?name=timed",
      "#SBATCH --no-requeue -w n-1\nsleep 600",
    );
    await shown(".scroll [role=row]", `^${id}timedRunning`);
    await sleep(Math.random() * 1000);
    const onJobs = round % 2 === 0;
    if (!onJobs) await open("").then(() => shown("[data-part=n-1]", "Busy"));
    const seen = onJobs ? shown(".scroll [role=row]", "Finishing|Cancelled") : shown("[data-part=n-1]", "Stopping|^$");
    const began = Date.now();
    await ask(owner, onJobs ? "DELETE" : "POST", onJobs ? `jobs/${id}` : "nodes/n-1/fail");
    (onJobs ? jobs : nodes).push((await seen) - began);
  }
  report("From cancelling a job until the list shows it: slowest of 10", Math.max(...jobs), "ms", 1000);
  report("From a node's crash until the picture shows it: slowest of 10", Math.max(...nodes), "ms", 1000);
}

async function manyJobs(): Promise<void> {
  await open("jobs");
  await shown("main", "100,0\\d\\d jobs");
  report(
    "Scrolling through 100,000 jobs: 99th percentile of frames",
    percentile(await frames(10, ".scroll"), 0.99),
    "ms",
    smooth,
  );
  const jumps = [];
  for (const row of [99_000, 20_000, 70_000, 45_000, 90_000]) {
    const began = Date.now();
    await page.evaluate((top) => document.querySelector(".scroll")?.scrollTo(0, top), row * 44);
    jumps.push((await shown(`.scroll [aria-rowindex="${row + 3}"]`, "sample")) - began);
  }
  report("From a jump in that list until its rows show: slowest of 5", Math.max(...jumps), "ms");
}

async function manyNodes(): Promise<void> {
  const source = spawn(given.picture, { stdio: ["pipe", "pipe", "inherit"] });
  const lines = createInterface(source.stdout);
  const changes: number[][] = [];
  lines.on("line", (line) => changes.push(line.split(" ").map(Number)));
  const [port] = (await once(lines, "line")) as [string];
  await page.route("**/live?*", (route) => route.continue({ url: route.request().url().replace(/:\d+/, `:${port}`) }));
  await open("");
  await page.reload();
  await shown(".stat", "5,000");
  const seen = await page.evaluateHandle(() => {
    const all: number[][] = [];
    const busy = document.querySelector(".stat small") as Element;
    new MutationObserver(() => all.push([parseInt(busy.textContent.replace(",", "")), Date.now()])).observe(busy, {
      subtree: true,
      characterData: true,
    });
    return all;
  });
  const began = Date.now();
  report(
    "The picture of 5,000 changing nodes: 99th percentile of frames",
    percentile(await frames(20), 0.99),
    "ms",
    smooth,
  );
  const ended = Date.now();
  await sleep(3000);
  const sightings = await seen.jsonValue();
  const delays = changes
    .filter(([, time = 0]) => time > began && time < ended)
    .map(([busy = 0, time = 0]) => (sightings.find(([count = 0]) => count >= busy)?.[1] ?? Date.now()) - time);
  report(`From a change among them until it shows: slowest of ${delays.length}`, percentile(delays, 1), "ms", 1000);
  source.stdin.end();
}

for (const part of [firstView, manyJobs, stateChanges, manyNodes]) await part();
await browser.close();
