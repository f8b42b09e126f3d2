import type { JSX } from "preact";
import type { Cluster, Session } from "../api";
import { dollars, places } from "../format";
import { Badge, Empty, Title } from "../parts";
import { href } from "../route";

const doings = { create: "creating", edit: "updating", pause: "pausing", resume: "resuming", delete: "deleting" };

export const stateOf = ({ state, operation }: Cluster): string =>
  operation?.running ? doings[operation.kind] : state === "absent" ? "failed" : state;

export const placeOf = ({ provider, region }: Cluster): string =>
  [places[provider] ?? provider, region].filter(Boolean).join(" · ");

export function Clusters({ session, list }: { session: Session; list: Cluster[] }): JSX.Element {
  const create = session.operator && (
    <a class="button primary" href={href("new")}>
      New cluster
    </a>
  );
  return (
    <>
      <div class="row spread">
        <Title text="Clusters" />
        {list.length > 0 && create}
      </div>
      {list.length === 0 && (
        <Empty title="No clusters yet">
          <p>
            A cluster gives you and your group a job queue and shared files. Its nodes exist only while jobs need them.
          </p>
          {create}
        </Empty>
      )}
      <div class="tiles">
        {list.map((cluster) => (
          <a key={cluster.name} class="tile" href={href("clusters", cluster.name)}>
            <span class="row spread">
              <h2>{cluster.name}</h2>
              <Badge state={stateOf(cluster)} />
            </span>
            <span class="muted">{placeOf(cluster)}</span>
            {cluster.state !== "running" && cluster.usd_per_hour > 0 && (
              <span>Its files cost {dollars(cluster.usd_per_hour * 730)} a month.</span>
            )}
          </a>
        ))}
      </div>
    </>
  );
}
