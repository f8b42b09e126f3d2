import { useRef, useState } from "preact/hooks";
import { get, within, type Cluster, type Failure, type Schemas } from "./api";
import { useFeed } from "./hooks";

export type Node = Schemas["LiveNode"] & { name: string };

export const takesLogins = (cluster: Cluster, { role, state }: Node): boolean =>
  !["starting", "stopping"].includes(state) &&
  (role === "head" ? cluster.provider !== "local" : role === "login" || role === "compute");

export interface Live extends Required<Schemas["Live"]["parts"]> {
  nodes: Map<string, Node>;
  own_job_changes: number;
}

/** A running cluster, as it is now. With `calm`, only the user's jobs are: the rest may be three seconds old. */
export function useLive(cluster: Cluster, calm: boolean): { live?: Live; failure?: Failure } {
  const [live, setLive] = useState<Live>();
  const seen = useRef<{ version: number; live?: Live }>({ version: 0 });
  const running = cluster.state === "running";
  if (!running) seen.current = { version: 0 };
  const failure = useFeed(running, `${calm} ${cluster.name}`, async (signal) => {
    const { version, live: before } = seen.current;
    const query = { after: version, wait: 25, ...(calm && before && { own_job_changes: before.own_job_changes }) };
    const news = await get<Schemas["Live"]>(within(cluster, ["live"], query), signal);
    const nodes = new Map(news.whole ? [] : before?.nodes);
    for (const [name, node] of Object.entries(news.nodes)) {
      if (node) nodes.set(name, { name, ...node });
      else nodes.delete(name);
    }
    seen.current = {
      version: news.version,
      live: { ...before, ...news.parts, nodes, own_job_changes: news.own_job_changes } as Live,
    };
    setLive(seen.current.live);
  });
  return { live: seen.current.live && live, failure };
}
