import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { within, type Cluster, type Reply } from "../api";
import { moment, sentence } from "../format";
import { useLoaded, useTick } from "../hooks";
import { Await, Card, Table, Words } from "../parts";

export function Log({ cluster }: { cluster: Cluster }): JSX.Element {
  const tick = useTick(3000);
  const [limit, setLimit] = useState(50);
  const audit = useLoaded<Reply<"audit">>(within(cluster, ["audit"], { limit }), tick);
  const events = useLoaded<Reply<"events">>(within(cluster, ["events"], { limit: 100 }), tick);
  return (
    <>
      <Card
        title="What people have done"
        actions={
          audit.value?.actions.length === limit && (
            <button onClick={() => setLimit(limit * 4)}>Show earlier ones</button>
          )
        }
      >
        <Await loaded={audit}>
          {({ actions }) => (
            <Table
              titles={["When", "Who", "What"]}
              rows={actions.map(({ id, time, who, what }) => [
                id,
                moment(time),
                <span class="person">{who}</span>,
                sentence(what),
              ])}
            />
          )}
        </Await>
      </Card>
      <Card title="What the cluster has done lately">
        <Await loaded={events}>
          {({ events }) => (
            <Table
              titles={["When", "About", "-Event", "Why"]}
              rows={events
                .toReversed()
                .map(({ id, time, subject, kind, message }) => [
                  id,
                  moment(time),
                  subject,
                  kind,
                  <Words text={sentence(message)} />,
                ])}
            />
          )}
        </Await>
      </Card>
    </>
  );
}
