import { useRef, useState } from "preact/hooks";
import { get, within, type Cluster, type Failure, type Schemas } from "./api";
import { useFeed } from "./hooks";

export type Node = Schemas["LiveNode"] & { name: string };

export interface Live extends Required<Schemas["Live"]["parts"]> {
  nodes: Map<string, Node>;
  own_job_changes: number;
}

/** A running cluster, as it is now. */
export function useLive(cluster: Cluster): { live?: Live; failure?: Failure } {
  const [live, setLive] = useState<Live>();
  const seen = useRef<{ version: number; live?: Live }>({ version: 0 });
  const running = cluster.state === "running";
  if (!running) seen.current = { version: 0 };
  const failure = useFeed(running, cluster.name, async (signal) => {
    const { version, live: before } = seen.current;
    const news = await get<Schemas["Live"]>(within(cluster, ["live"], { after: version, wait: 25 }), signal);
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
