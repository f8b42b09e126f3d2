import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { within, type Cluster, type Reply, type Schemas } from "../api";
import { Bars } from "../chart";
import { clock, dollars, moment } from "../format";
import { useLoaded, useTick } from "../hooks";
import type { Live } from "../live";
import { Await, Card, Choice, Meter, Notice } from "../parts";
import { Picture } from "./picture";

export function Figure({
  label,
  value,
  children,
}: {
  label: string;
  value: string | number;
  children?: JSX.Element | string | false;
}): JSX.Element {
  return (
    <div class="card stat">
      <span class="muted">{label}</span>
      <span class="figure">{value.toLocaleString()}</span>
      {typeof children === "string" ? <small>{children}</small> : children}
    </div>
  );
}

export function Spent({ cluster, budget }: { cluster: Cluster; budget: Schemas["Budget"] }): JSX.Element {
  return (
    <Figure
      label={cluster.provider === "local" ? "A cloud would have charged" : "Spent"}
      value={dollars(budget.spent_usd)}
    >
      {budget.usd ? (
        <Meter label={`of ${dollars(budget.usd)}`} percent={Math.min((100 * budget.spent_usd) / budget.usd, 100)} />
      ) : (
        "No budget is set"
      )}
    </Figure>
  );
}

function History({ cluster, changes }: { cluster: Cluster; changes: string }): JSX.Element {
  const [seconds, setSeconds] = useState(600);
  const loaded = useLoaded<Reply<"census">>(
    within(cluster, ["census"], { seconds }),
    `${useTick(5000)} ${seconds === 600 && changes}`,
  );
  const spans: [number, string][] = [
    [600, "10 min"],
    [3600, "Hour"],
    [86400, "Day"],
    [604800, "Week"],
  ];
  return (
    <Card
      title="Nodes over time"
      actions={<Choice label="Span" value={seconds} options={spans} onChange={setSeconds} />}
    >
      <Await loaded={loaded}>
        {({ steps }) => (
          <Bars
            series={[
              ["Busy", "busy"],
              ["Idle", "idle"],
              ["Starting", "wait"],
              ["Stopping", "end"],
            ]}
            bars={steps.map((step) => ({
              label: (seconds > 3600 ? moment : clock)(step.time),
              values: [step.busy, step.idle, step.starting, step.stopping],
            }))}
            format={(count) => count.toLocaleString()}
            least={2}
            nothing="No node has run in this time."
          />
        )}
      </Await>
    </Card>
  );
}

export function Overview({ cluster, live }: { cluster: Cluster; live?: Live }): JSX.Element {
  if (!live) return <Picture cluster={cluster} />;
  const nodes = [...live.nodes.values()].filter((node) => node.role === "compute");
  const busy = nodes.filter((node) => node.state === "busy").length;
  const { running = 0, finishing = 0, waiting = 0, starting = 0 } = live.jobs;
  return (
    <>
      {live.budget.stopping && (
        <Notice tone="bad" message={`It is about to pause itself, because ${live.budget.stopping}`} />
      )}
      {live.problems.map((problem) => (
        <Notice tone={problem.blocking ? "bad" : "wait"} message={problem.message} remedy={problem.remedy} />
      ))}
      <div class="stats">
        <Figure label="Nodes up" value={nodes.length}>{`${busy.toLocaleString()} busy`}</Figure>
        <Figure
          label="Jobs running"
          value={running + finishing}
        >{`${(waiting + starting).toLocaleString()} waiting`}</Figure>
        <Figure label="Cost an hour" value={cluster.provider === "local" ? "Free" : dollars(live.budget.usd_per_hour)}>
          {cluster.provider === "local" ? `${dollars(live.budget.usd_per_hour)} in a cloud` : "At this moment"}
        </Figure>
        <Spent cluster={cluster} budget={live.budget} />
      </div>
      <Picture cluster={cluster} live={live} />
      <History cluster={cluster} changes={`${nodes.length} ${busy}`} />
    </>
  );
}
