import type { JSX, TargetedEvent } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, Failure, send, within, type Cluster, type Job, type Reply } from "../api";
import { bytes, duration, moment } from "../format";
import { sleep, useFeed, useLoaded } from "../hooks";
import type { Live } from "../live";
import { Ask, Await, Badge, Card, Notice, Problem, Table, toneOf } from "../parts";
import { href } from "../route";
import { folderLink } from "./files";
import { ranFor } from "./jobs";

const mostShown = 256 << 10;
/** The limit of a job that has asked for none. */
const year = 365 * 86400;

/** What a job's submission had to say about its script, by the job's id. */
export const notes = new Map<string, string[]>();

/** As a terminal would leave it: without colours, and with only the last state of a line that was written over. */
// eslint-disable-next-line no-control-regex
const plain = (text: string): string => text.replace(/\x1b\[[0-9;?]*[a-zA-Z]/g, "").replace(/^[^\n]*\r(?=[^\n])/gm, "");

/** Advice for the command line, as far as it helps someone who has the output below and a terminal beside it. */
const forThePage = (advice: string): string =>
  /`muster (logs|cancel) \d/.test(advice) ? "" : advice.replace(/`muster exec -- ([^`]*)`/, "`$1` in the terminal");

function Output({
  cluster,
  job,
  stream,
  ended,
}: {
  cluster: Cluster;
  job: Job;
  stream: "output" | "errors";
  ended: boolean;
}): JSX.Element {
  const [text, setText] = useState<string>();
  const [finished, setFinished] = useState(false);
  const [closed, setClosed] = useState(false);
  const [size, setSize] = useState(0);
  const read = useRef({ next: undefined as string | undefined, decoder: new TextDecoder(), follows: true });
  const box = useRef<HTMLPreElement>(null);
  const failure = useFeed(job.started !== null && !finished && !closed, ended, async (signal) => {
    const response = await send(
      "GET",
      within(cluster, ["jobs", job.id, "output"], { stream, from: read.current.next }),
      undefined,
      signal,
    ).catch(async (error) => {
      const status = error instanceof Failure ? error.status : 0;
      if (status === 400 || status === 403 || (status === 404 && ended)) setClosed(true);
      // The file comes a moment after the job.
      else if (status !== 404) throw error;
    });
    const piece = (await response?.arrayBuffer()) ?? new ArrayBuffer(0);
    // A job that writes faster than this reads is followed at its end.
    const behind = read.current.next !== undefined && piece.byteLength >= 256 << 10;
    read.current.next = behind ? undefined : (response?.headers.get("muster-next") ?? read.current.next);
    setSize(Number(response?.headers.get("muster-next") ?? 0));
    const more = read.current.decoder.decode(piece, { stream: true });
    setText((before = "") => (behind ? "" : (before + more).slice(-mostShown)));
    if (ended && piece.byteLength === 0) setFinished(true);
    await sleep(ended ? 0 : 600);
  });
  useLayoutEffect(() => {
    if (box.current && read.current.follows) box.current.scrollTop = box.current.scrollHeight;
  }, [text]);
  const onScroll = ({ currentTarget: pre }: TargetedEvent<HTMLPreElement>): void => {
    read.current.follows = pre.scrollTop + pre.clientHeight > pre.scrollHeight - 30;
  };
  const title = stream === "output" ? "Output" : "Errors";
  return (
    <Card
      title={title}
      actions={
        text && (
          <a class="button" download href={within(cluster, ["file"], { path: job[stream] ?? "" })}>
            Download
          </a>
        )
      }
    >
      <Problem failure={failure} />
      {text && size > 256 << 10 && <small>This is the end of {bytes(size)}. The download has all of it.</small>}
      {text ? (
        <pre class="output" ref={box} tabIndex={0} onScroll={onScroll}>
          {plain(text)}
        </pre>
      ) : (
        !failure && (
          <p class="muted">
            {closed
              ? `It goes to ${job[stream]}, which ${job.user === cluster.user ? "cannot be read from here" : `only ${job.user} can read`}.`
              : ended
                ? "It wrote nothing."
                : "Nothing yet."}
          </p>
        )
      )}
    </Card>
  );
}

function Facts({ cluster, job }: { cluster: Cluster; job: Job }): JSX.Element {
  const facts = {
    User: job.user,
    Submitted: moment(job.submitted),
    "Ran for": ranFor(job),
    "Time limit": job.time_limit_s && job.time_limit_s < year ? duration(job.time_limit_s) : "",
    Nodes:
      job.nodes.length > 8
        ? `${job.nodes.slice(0, 8).join(", ")} and ${job.nodes.length - 8} more`
        : job.nodes.join(", "),
    "Exit status": job.finished ? String(job.exit_code ?? "") : "",
    Folder: <a href={folderLink(cluster, job.folder)}>{job.folder}</a>,
  };
  return (
    <dl class="card facts">
      {Object.entries(facts).map(
        ([name, value]) =>
          value && (
            <div>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ),
      )}
    </dl>
  );
}

export function JobPage({ cluster, live, id }: { cluster: Cluster; live: Live; id: string }): JSX.Element {
  // The waiting tasks of an array go by a name that changes as they start.
  const label = id.endsWith("]") ? (id.split("_")[0] ?? id) : id;
  const loaded = useLoaded<Reply<"show_job">>(within(cluster, ["jobs", label]), live.own_job_changes);
  const why = useLoaded<Reply<"why">>(within(cluster, ["why", label]), `${live.own_job_changes} ${live.nodes.size}`);
  const show = ({ jobs, ended, counts }: Reply<"show_job">): JSX.Element | undefined => {
    const [job] = jobs;
    if (!job) return;
    const single = jobs.length === 1 && job.id === label;
    return (
      <>
        <div class="row spread">
          <div class="row">
            <h2 class="name">
              Job {label}: {job.name}
            </h2>
            {single ? (
              <Badge state={job.state} />
            ) : (
              Object.entries(counts).map(([state, count]) => (
                <span class={`key ${toneOf(state)}`}>
                  {count} {state.replaceAll("_", " ")}
                </span>
              ))
            )}
          </div>
          {!ended && (
            <Ask
              label="Cancel job"
              title={`Cancel job ${label}?`}
              action="Yes, cancel it"
              danger
              onSubmit={() => call("DELETE", within(cluster, ["jobs", label]))}
            >
              <p>What it has written so far is kept.</p>
            </Ask>
          )}
        </div>
        {why.value && !["running", "completed"].includes(why.value.state) && (
          <Notice tone={toneOf(why.value.state)} message={why.value.why} remedy={forThePage(why.value.next)} />
        )}
        {notes.get(`${cluster.name} ${label}`)?.map((note) => (
          <Notice tone="off" message={note} />
        ))}
        <Facts cluster={cluster} job={job} />
        {single && job.output && <Output cluster={cluster} job={job} stream="output" ended={ended} />}
        {single && job.errors && <Output cluster={cluster} job={job} stream="errors" ended={ended} />}
        {!single && (
          <Card title={jobs.length < 100 ? "Tasks" : "The first hundred tasks"}>
            <Table
              titles={["Task", "State", "Ran for"]}
              rows={jobs.map((task) => [
                task.id,
                <a href={href("clusters", cluster.name, "jobs", task.id)}>{task.id}</a>,
                <Badge state={task.state} />,
                ranFor(task),
              ])}
            />
          </Card>
        )}
      </>
    );
  };
  return (
    <>
      <a class="back" href={href("clusters", cluster.name, "jobs")}>
        All jobs
      </a>
      <Await loaded={loaded}>{show}</Await>
    </>
  );
}
