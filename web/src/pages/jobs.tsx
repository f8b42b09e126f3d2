import type { JSX } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { within, type Cluster, type Job, type Reply } from "../api";
import { counted, duration, moment, now, pixels } from "../format";
import { useLoaded, useSettled } from "../hooks";
import type { Live } from "../live";
import { Badge, Choice, Empty, Problem, verbatim, Waiting } from "../parts";
import { href } from "../route";

const rowHeight = 44;
const page = 50;
/** Browsers draw nothing much taller than this many rows. The rest is found by searching. */
const mostRows = 350_000;

export const ranFor = ({ started, finished, state }: Job): string =>
  started && (finished || state === "running")
    ? duration((state === "running" ? now() : (finished ?? started)) - started)
    : "";

function Row({ cluster, job, place }: { cluster: Cluster; job: Job; place: number }): JSX.Element {
  return (
    <div role="row" aria-rowindex={place + 2} style={{ top: pixels(place * rowHeight) }}>
      <span role="cell">{job.id}</span>
      <span role="cell">
        <a href={href("clusters", cluster.name, "jobs", job.id)}>{job.name || "(no name)"}</a>
      </span>
      <span role="cell">
        <Badge state={job.state} />
      </span>
      <span role="cell" class="wide">
        {job.user}
      </span>
      <span role="cell" class="wide">
        {moment(job.submitted)}
      </span>
      <span role="cell" class="wide">
        {ranFor(job)}
      </span>
    </div>
  );
}

/** Only the rows near the window are fetched and drawn, however many there are. */
function List({
  cluster,
  live,
  show,
  search,
}: {
  cluster: Cluster;
  live: Live;
  show: string;
  search: string;
}): JSX.Element {
  const [first, setFirst] = useState(0);
  const skip = useSettled(Math.max(Math.floor((first - 10) / page), 0) * page, 30);
  const loaded = useLoaded<Reply<"list_jobs">>(
    within(cluster, ["jobs"], { show, search, skip, limit: 2 * page }),
    live.own_job_changes,
  );
  const last = useRef<Reply<"list_jobs"> & { skip: number }>(undefined);
  if (loaded.value) last.current = { ...loaded.value, skip };
  // Made once, so that scrolling does no work for the rows that stay.
  const rows = useMemo(() => {
    const { jobs = [], skip: from = 0 } = last.current ?? {};
    return jobs.map((job, index) => <Row key={job.id} cluster={cluster} job={job} place={from + index} />);
  }, [last.current?.jobs, live]);
  if (loaded.failure) return <Problem failure={loaded.failure} />;
  if (!last.current) return <Waiting />;
  const { total, skip: from } = last.current;
  if (total === 0) {
    return show === "all" && !search ? (
      <Empty title="No jobs yet">
        <p>Submit a script for Slurm, PBS, Grid Engine, LSF or HTCondor. Nodes start as it needs them.</p>
      </Empty>
    ) : (
      <Empty title="No job matches" />
    );
  }
  const near = (place: number): boolean => place >= first - 4 && place < first + Math.min(innerHeight / rowHeight, 35);
  return (
    <>
      <div class="card jobs" role="table" aria-label="Jobs" aria-rowcount={total + 1}>
        <div role="row" class="titles">
          {["Job", "Name", "State", "User", "Submitted", "Ran for"].map((title, index) => (
            <span role="columnheader" class={index > 2 ? "wide" : ""}>
              {title}
            </span>
          ))}
        </div>
        <div
          class="scroll"
          role="rowgroup"
          tabIndex={0}
          onScroll={(event) => setFirst(Math.floor(event.currentTarget.scrollTop / rowHeight))}
        >
          <div style={{ height: pixels(Math.min(total, mostRows) * rowHeight) }}>
            {rows.filter((_, index) => near(from + index))}
          </div>
        </div>
      </div>
      <small>{counted(total, "job")}</small>
    </>
  );
}

export function Jobs({ cluster, live }: { cluster: Cluster; live: Live }): JSX.Element {
  const [show, setShow] = useState("all");
  const [typed, setTyped] = useState("");
  const search = useSettled(typed, 200);
  const filters: [string, string][] = [
    ["all", "All"],
    ["open", "In the queue"],
    ["ended", "Ended"],
    ["unsuccessful", "Failed"],
  ];
  return (
    <>
      <div class="row spread">
        <div class="row">
          <a class="button primary" href={href("clusters", cluster.name, "jobs", "new")}>
            Submit a job
          </a>
          <Choice label="Show" value={show} options={filters} onChange={setShow} />
        </div>
        <input
          type="search"
          aria-label="Search jobs"
          placeholder="Name, id or user"
          value={typed}
          onInput={(event) => setTyped(event.currentTarget.value)}
          {...verbatim}
        />
      </div>
      <List key={show + search} cluster={cluster} live={live} show={show} search={search} />
    </>
  );
}
