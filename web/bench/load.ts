// 200 pages and 50 terminals, which ask what the app would, while jobs come and go.
import { setTimeout as sleep } from "node:timers/promises";
import { ask, cluster, given, percentile, report } from "./rig.ts";

const [owner, ...members] = given.tokens;
const replies: number[] = [];
const echoes: number[] = [];
const submissions: number[] = [];
const sightings: number[] = [];
const submitted = new Map<string | undefined, number>();
let measuring = false;

async function timed(into: number[], work: () => Promise<unknown>): Promise<void> {
  const began = performance.now();
  await work();
  if (measuring) into.push(performance.now() - began);
}

async function every(milliseconds: number, work: () => Promise<unknown>): Promise<void> {
  for (await sleep(Math.random() * milliseconds); ; await sleep(milliseconds)) await work();
}

/** Half show the jobs, a quarter the overview, and a quarter the files. Every tenth is an administrator's. */
async function page(number: number): Promise<void> {
  const token = number % 10 === 0 ? owner : members[number % members.length];
  const get = (path: string): Promise<void> => timed(replies, () => ask(token, "GET", path));
  let stale = true;
  const refresh = async (): Promise<void> => {
    if (!stale) return;
    stale = false;
    await get("jobs?show=all&skip=0&limit=100");
  };
  void (number % 2 === 0
    ? every(500, refresh)
    : every(5000, () => get(number % 4 === 1 ? "census?seconds=600" : "folder")));
  for (let version = 0, changes = 0; ;) {
    const calm = version > 0 && number % 4 !== 1 ? `&own_job_changes=${changes}` : "";
    const news = await ask<{ version: number; own_job_changes: number }>(
      token,
      "GET",
      `live?after=${version}&wait=25${calm}`,
    );
    version = news.version;
    stale ||= news.own_job_changes !== changes;
    const began = submitted.get(token);
    if (began && changes === 0 && news.own_job_changes > 0) sightings.push(performance.now() - began);
    changes = news.own_job_changes;
  }
}

/** Resolves at the prompt, and then types five keys a second. */
async function terminal(token: string): Promise<void> {
  const options = { headers: { authorization: `Bearer ${token}` } };
  const socket = new WebSocket(
    `${cluster.replace("http", "ws")}/nodes/login-1/terminal`,
    options as unknown as string[],
  );
  socket.binaryType = "arraybuffer";
  socket.onclose = () => Promise.reject(new Error("a terminal has closed"));
  const until = (pattern: RegExp): Promise<void> =>
    new Promise(
      (resolve) =>
        (socket.onmessage = ({ data }: MessageEvent<ArrayBuffer>) =>
          pattern.test(new TextDecoder().decode(data)) && resolve()),
    );
  await until(/\$ $/);
  void every(200, () => timed(echoes, () => (socket.send(Uint8Array.of(35)), until(/#/))));
}

for (const token of members) await terminal(token);
for (let number = 0; number < 200; number++) void page(number);
void every(2000, () => {
  const token = members[submitted.size];
  submitted.set(token, performance.now());
  return timed(submissions, () => ask(token, "POST", "jobs", "sleep 5"));
});
await sleep(5000);
measuring = true;
await sleep(60_000);
report("200 pages and 50 terminals for a minute: API replies", replies.length, "");
report("Their median", percentile(replies, 0.5), "ms");
report("Their 99th percentile", percentile([...replies, ...submissions], 0.99), "ms", 50);
report("A submission, which runs sbatch: median", percentile(submissions, 0.5), "ms");
report("The echo of a key: 99th percentile", percentile(echoes, 0.99), "ms", 50);
report("From a submission until its owner's pages are told: slowest", percentile(sightings, 1), "ms", 1000);
process.exit();
