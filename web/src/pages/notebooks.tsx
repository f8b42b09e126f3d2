import type { JSX } from "preact";
import { useEffect } from "preact/hooks";
import { call, within, type Cluster, type Reply } from "../api";
import { moment } from "../format";
import { useLoaded, useTick } from "../hooks";
import type { Live } from "../live";
import { Ask, Await, Badge, Card, Field, Form, Table, verbatim, Waiting, Words, type Fields } from "../parts";
import { go, href } from "../route";

const idleTimes = { "10m": "Ten minutes", "30m": "Half an hour", "2h": "Two hours", "8h": "Eight hours" };

/** Becomes JupyterLab once that is ready, or the job's page if it has ended. */
export function Opening({ cluster, live, id }: { cluster: Cluster; live: Live; id: string }): JSX.Element {
  const loaded = useLoaded<Reply<"list_notebooks">>(within(cluster, ["notebooks"]), useTick(1000));
  const why = useLoaded<Reply<"why">>(within(cluster, ["why", id]), `${live.own_job_changes} ${live.nodes.size}`);
  const notebook = loaded.value?.notebooks.find(({ job }) => job.id === id);
  const ended = !!loaded.value && !notebook;
  useEffect(() => {
    if (ended) location.replace(href("clusters", cluster.name, "jobs", id));
    if (notebook?.ready) location.replace(within(cluster, ["notebooks", id]));
  }, [ended, notebook?.ready]);
  return (
    <Await loaded={loaded}>
      {() => (
        <Card title="JupyterLab opens here when it is ready">
          <Waiting>{notebook?.job.state === "running" ? "Starting JupyterLab" : "Waiting for a node"}</Waiting>
          <p class="muted">
            <Words
              text={
                notebook?.job.state === "running"
                  ? "The first time it is installed, which takes a few minutes."
                  : (why.value?.why ?? "")
              }
            />{" "}
            <a href={href("clusters", cluster.name, "jobs", id)}>See job {id}</a>
          </p>
        </Card>
      )}
    </Await>
  );
}

function Start({ cluster, live }: { cluster: Cluster; live: Live }): JSX.Element {
  const start = async ({ cpus, gpus, memory, group, idle }: Fields): Promise<void> => {
    const { id } = await call<Reply<"start_notebook">>("POST", within(cluster, ["notebooks"]), {
      cpus: cpus?.trim() ? Number(cpus) : undefined,
      gpus: Number(gpus ?? 0) || undefined,
      memory: memory?.trim() ? `${memory.trim()}G` : undefined,
      group: group === "" ? undefined : group,
      idle,
    });
    go("clusters", cluster.name, "notebooks", id);
  };
  return (
    <Card title="Start JupyterLab on a node">
      <Form action="Start JupyterLab" onSubmit={start}>
        <div class="fields">
          <Field label="CPUs">
            <input name="cpus" inputMode="numeric" placeholder="1" />
          </Field>
          <Field label="Memory, GB">
            <input name="memory" inputMode="decimal" placeholder="As its CPUs have" {...verbatim} />
          </Field>
          {live.groups.some(({ gpus }) => gpus > 0) && (
            <Field label="GPUs">
              <input name="gpus" inputMode="numeric" pattern="\s*\d*\s*" placeholder="0" />
            </Field>
          )}
          {!live.automatic && live.groups.length > 1 && (
            <Field label="Kind of node">
              <select name="group">
                <option value="">The cheapest that fits</option>
                {live.groups.map(({ name }) => (
                  <option>{name}</option>
                ))}
              </select>
            </Field>
          )}
          <Field label="Ends when idle for" hint="Saved files are kept.">
            <select name="idle">
              {Object.entries(idleTimes).map(([value, text]) => (
                <option value={value} selected={value === "30m"}>
                  {text}
                </option>
              ))}
            </select>
          </Field>
        </div>
      </Form>
    </Card>
  );
}

export function Notebooks({ cluster, live }: { cluster: Cluster; live: Live }): JSX.Element {
  const loaded = useLoaded<Reply<"list_notebooks">>(within(cluster, ["notebooks"]), live.own_job_changes);
  const row = ({ job }: Reply<"list_notebooks">["notebooks"][number]): [string, ...JSX.Element[]] => [
    job.id,
    <a href={href("clusters", cluster.name, "notebooks", job.id)}>Open job {job.id}</a>,
    <Badge state={job.state} />,
    <>{moment(job.submitted)}</>,
    <Ask
      label="Stop"
      name={`Stop job ${job.id}`}
      look="quiet"
      title="Stop JupyterLab?"
      action="Yes, stop it"
      danger
      onSubmit={() => call("DELETE", within(cluster, ["jobs", job.id]))}
    >
      <p>Saved files are kept. What its kernels hold is lost.</p>
    </Ask>,
  ];
  return (
    <Await loaded={loaded}>
      {({ notebooks }) => (
        <>
          {notebooks.length > 0 && (
            <Card title="Yours">
              <Table titles={["JupyterLab", "State", "-Asked for", "Actions"]} rows={notebooks.map(row)} />
            </Card>
          )}
          <Start cluster={cluster} live={live} />
        </>
      )}
    </Await>
  );
}
