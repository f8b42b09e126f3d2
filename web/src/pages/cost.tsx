import type { JSX } from "preact";
import { within, type Cluster, type Schemas } from "../api";
import { Bars } from "../chart";
import { day, dollars, duration } from "../format";
import { useLoaded, useTick } from "../hooks";
import type { Live } from "../live";
import { Await, Card, Notice, Table } from "../parts";
import { href } from "../route";
import { Figure, Spent } from "./overview";

type Expense = Schemas["Expense"];

const series: [string, string, Expense["kind"][]][] = [
  ["Jobs", "busy", ["job"]],
  ["Idle nodes", "idle", ["idle"]],
  ["Head and network", "wait", ["standing", "transfer"]],
  ["Files", "end", ["storage"]],
];

function Days({ lines }: { lines: Expense[] }): JSX.Element {
  const days = Array.from({ length: 30 }, (_, index) =>
    new Date(Date.now() - (29 - index) * 86400_000).toISOString().slice(0, 10),
  );
  const spent = (date: string, kinds: string[]): number =>
    lines.reduce((sum, line) => sum + (line.day === date && kinds.includes(line.kind) ? line.usd : 0), 0);
  return (
    <Bars
      series={series.map(([name, tone]) => [name, tone])}
      bars={days.map((date) => ({ label: date, values: series.map(([, , kinds]) => spent(date, kinds)) }))}
      format={dollars}
      least={0.02}
      nothing="Nothing has been spent yet."
    />
  );
}

export function Cost({ cluster, live: { budget } }: { cluster: Cluster; live: Live }): JSX.Element {
  const loaded = useLoaded<Schemas["Statement"]>(within(cluster, ["cost"], { limit: 20 }), useTick(30_000));
  const dearest = (lines: Expense[]): Expense[] =>
    lines.filter((line) => line.kind === "job").sort((a, b) => b.usd - a.usd);
  const none = <p class="muted">No job has cost anything yet.</p>;
  return (
    <>
      {cluster.provider === "local" && (
        <Notice
          tone="off"
          message="This cluster is free"
          remedy="These are the prices that a cloud would have charged."
        />
      )}
      <div class="stats">
        <Spent cluster={cluster} budget={budget} />
        <Figure label="Left" value={budget.left_usd === null ? "No limit" : dollars(budget.left_usd)}>
          {budget.kept_back_usd > 0 && `Besides ${dollars(budget.kept_back_usd)} kept for files`}
        </Figure>
        <Figure label="An hour, now" value={dollars(budget.usd_per_hour)} />
        <Figure label="At that rate it lasts" value={budget.lasts_s === null ? "For ever" : duration(budget.lasts_s)}>
          {budget.until ? `It ends on ${day(budget.until)}` : budget.usd !== null && "Then it pauses itself"}
        </Figure>
      </div>
      <Await loaded={loaded}>
        {(statement) => {
          const [users, jobs] = [dearest(statement.by_user), dearest(statement.by_job)];
          return (
            <>
              <Card title="The last 30 days">
                <Days lines={statement.by_day} />
              </Card>
              <div class="halves">
                <Card title="By person">
                  {users.length ? (
                    <Table
                      titles={["User", "#Cost"]}
                      rows={users.map((line) => [line.user ?? "", line.user, dollars(line.usd)])}
                    />
                  ) : (
                    none
                  )}
                </Card>
                <Card title="The dearest jobs">
                  {jobs.length ? (
                    <Table
                      titles={["Job", "Name", "#Cost"]}
                      rows={jobs.map((line) => [
                        line.job ?? "",
                        <a href={href("clusters", cluster.name, "jobs", line.job ?? "")}>{line.job}</a>,
                        line.name,
                        dollars(line.usd),
                      ])}
                    />
                  ) : (
                    none
                  )}
                </Card>
              </div>
            </>
          );
        }}
      </Await>
    </>
  );
}
