import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { within, type Cluster, type Reply } from "../api";
import { byName, bytes, capital, counted, duration, now, sentence } from "../format";
import { useLoaded } from "../hooks";
import { takesLogins, type Live, type Node } from "../live";
import { Await, Badge, Card, Dialog, Meter, toneOf, Words } from "../parts";
import { href } from "../route";
import { Swarm } from "./swarm";

/** With more nodes than this, a group is drawn as small squares. */
const mostTiles = 24;

function Part({
  name,
  state,
  note,
  onClick,
  children,
}: {
  name: string;
  state: string;
  note?: string;
  onClick?: () => void;
  children?: ComponentChildren;
}): JSX.Element {
  const Tag = onClick ? "button" : "div";
  return (
    <Tag class={`part ${toneOf(state)}`} onClick={onClick} data-part={name}>
      <span class="row spread">
        <strong>{name}</strong>
        <Badge state={state} />
      </span>
      {children}
      {note && <small>{sentence(note)}</small>}
    </Tag>
  );
}

function Usage({ node }: { node: Node }): JSX.Element {
  return (
    <>
      <Meter label="CPU" percent={node.cpu} />
      <Meter label="Memory" percent={node.memory} />
      <Meter label="Disk" percent={node.disk} />
    </>
  );
}

function NodeDialog({
  cluster,
  name,
  node,
  onClose,
}: {
  cluster: Cluster;
  name: string;
  node?: Node;
  onClose: () => void;
}): JSX.Element {
  const why = useLoaded<Reply<"why">>(within(cluster, ["why", name]), node?.state);
  const [logged, setLogged] = useState(false);
  const log = useLoaded<Reply<"node_log">>(logged ? within(cluster, ["nodes", name, "log"]) : undefined);
  return (
    <Dialog title={name} onClose={onClose}>
      <div class="row">
        <Badge state={node?.state ?? "off"} />
        {node?.started && <span class="muted">Up for {duration(now() - node.started)}</span>}
      </div>
      {node && (
        <div>
          <Usage node={node} />
        </div>
      )}
      <Await loaded={why}>
        {(answer) => (
          <p>
            <Words text={answer.why} />
          </p>
        )}
      </Await>
      {logged && (
        <Await loaded={log}>
          {({ lives }) => (
            <pre class="output" tabIndex={0}>
              {lives.at(-1)?.log || "It has printed nothing."}
            </pre>
          )}
        </Await>
      )}
      <div class="row last">
        {cluster.role !== "member" && name !== "head" && !logged && (
          <button onClick={() => setLogged(true)}>Show its log</button>
        )}
        {node && takesLogins(cluster, node) && (
          <a class="button" href={href("clusters", cluster.name, "terminal", name)}>
            Open a terminal
          </a>
        )}
        <button class="primary" onClick={onClose}>
          Close
        </button>
      </div>
    </Dialog>
  );
}

function Group({
  group,
  nodes,
  tile,
  choose,
}: {
  group: Live["groups"][0];
  nodes: Node[];
  tile: (node: Node) => JSX.Element;
  choose: (name: string) => void;
}): JSX.Element {
  const counts = new Map<string, number>();
  for (const { state } of nodes) counts.set(state, (counts.get(state) ?? 0) + 1);
  return (
    <section class="group" aria-label={`Group ${group.name}`}>
      <div class="row spread">
        <div class="row">
          <h3>{group.name}</h3>
          <span class="muted">{group.shape}</span>
        </div>
        <div class="row">
          {[...counts].sort().map(([state, count]) => (
            <span class={`key ${toneOf(state)}`}>
              {count.toLocaleString()} {state}
            </span>
          ))}
          <span class="key off">{Math.max(group.max - nodes.length, 0).toLocaleString()} off</span>
        </div>
      </div>
      {nodes.length === 0 ? (
        <p class="muted">Up to {counted(group.max, "node")} will start when jobs need them.</p>
      ) : nodes.length > mostTiles ? (
        <Swarm group={group.name} nodes={nodes} choose={choose} />
      ) : (
        <div class="parts">{nodes.toSorted((a, b) => byName(a.name, b.name)).map(tile)}</div>
      )}
    </section>
  );
}

/** The states of the network, the files and the head, from what the operator's side knows alone. */
function statesWithoutHead({ state, operation }: Cluster): [string, string, string] {
  if (operation?.running && operation.kind === "delete")
    return ["deleting", "kept", state === "running" ? "stopping" : "deleting"];
  if (operation?.running && operation.kind === "pause") return ["ready", "kept", "stopping"];
  if (operation?.running && operation.kind === "create" && !/head|volume|node|scheduler/.test(operation.doing))
    return ["creating", "creating", "waiting"];
  if (operation?.running || state === "starting") return ["ready", "ready", "starting"];
  if (state === "running") return ["ready", "ready", "unknown"];
  return state === "paused" ? ["ready", "kept", "paused"] : ["off", state === "down" ? "kept" : "off", "off"];
}

export function Picture({ cluster, live }: { cluster: Cluster; live?: Live }): JSX.Element {
  const [chosen, choose] = useState<string>();
  const ending = cluster.operation?.running && ["pause", "delete"].includes(cluster.operation.kind);
  const [network, files, head] = live && !ending ? ["ready", "ready", "running"] : statesWithoutHead(cluster);
  const groups = new Map<string, Node[]>();
  for (const node of live?.nodes.values() ?? []) {
    const members = groups.get(node.group ?? "") ?? [];
    groups.set(node.group ?? "", members);
    members.push(ending ? { ...node, state: "stopping" } : node);
  }
  const known = new Map(live?.groups.map((group) => [group.name, group]));
  // Nodes may outlive their group.
  const shown = [...new Set([...(live?.automatic ? [] : known.keys()), ...groups.keys()])].filter(Boolean);
  const tile = (node: Node): JSX.Element => (
    <Part key={node.name} name={node.name} state={node.state} note={node.why} onClick={() => choose(node.name)}>
      <Usage node={node} />
    </Part>
  );
  const used = live ? live.storage.size_bytes - live.storage.free_bytes : 0;
  return (
    <Card title="The cluster">
      <div class="parts">
        {live ? (
          groups
            .get("")
            ?.toSorted((a, b) => byName(a.name, b.name))
            .map(tile)
        ) : (
          <Part name="head" state={head} note="The machine for the queue, which starts the nodes" />
        )}
        <Part
          name="Files"
          state={files}
          note={
            live
              ? `${bytes(live.storage.free_bytes)} is free, for /home and /shared on every node`
              : "/home and /shared"
          }
        >
          {live && <Meter label="Disk" percent={(100 * used) / live.storage.size_bytes} />}
        </Part>
        <Part
          name="Network"
          state={network}
          note={live && cluster.address ? `Private, with one door at ${cluster.address}` : "Private to this cluster"}
        />
      </div>
      {shown.map((name) => (
        <Group
          key={name}
          group={known.get(name) ?? ({ name, shape: "no longer in the cluster file", max: 0 } as Live["groups"][0])}
          nodes={groups.get(name) ?? []}
          tile={tile}
          choose={choose}
        />
      ))}
      {shown.length === 0 && (
        <p class="group muted">
          {live
            ? "No node is up. Each job gets the cheapest machine that fits it."
            : `${capital(head === "starting" || head === "waiting" ? "nodes start when jobs need them" : "no node is up")}.`}
        </p>
      )}
      {chosen && live && (
        <NodeDialog cluster={cluster} name={chosen} node={live.nodes.get(chosen)} onClose={() => choose(undefined)} />
      )}
    </Card>
  );
}
