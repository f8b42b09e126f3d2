import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { call, Failure, send, within, type Cluster, type Reply } from "../api";
import { useAction } from "../hooks";
import { Card, Field, Form, Pick, Problem, verbatim, type Fields } from "../parts";
import { go, href } from "../route";
import { notes } from "./job";

export const scriptLimit = 4 << 20;

const example = '#!/bin/bash\n\necho "Hello from $(hostname)"\n';
const optionFor = { nodes: "--nodes", cpus: "--cpus-per-task", memory: "--mem", time: "--time" };

/** `path` is that of a script on the cluster, which then runs in its folder. */
export function Submit({ cluster, path }: { cluster: Cluster; path?: string }): JSX.Element {
  const [script, setScript] = useState(path ? "" : example);
  const [name, setName] = useState("job.sh");
  const reading = useAction();
  const read = async (called: string, source: Blob): Promise<void> => {
    if (source.size > scriptLimit) throw new Failure(`${called} is larger than a job script may be`);
    setScript(await source.text());
    setName(called);
  };
  useEffect(() => {
    if (path)
      reading.run(async () =>
        read(
          path.slice(path.lastIndexOf("/") + 1),
          await (await send("GET", within(cluster, ["file"], { path }))).blob(),
        ),
      );
  }, [path]);
  const submit = async (fields: Fields): Promise<void> => {
    const options = Object.entries(optionFor).flatMap(([field, option]) =>
      fields[field]?.trim() ? [`${option}=${fields[field].replaceAll(" ", "")}`] : [],
    );
    const job = await call<Reply<"submit">>(
      "POST",
      within(cluster, ["jobs"], { name, folder: fields.folder, options: JSON.stringify(options) }),
      script,
    );
    notes.set(`${cluster.name} ${job.id}`, job.notes);
    go("clusters", cluster.name, "jobs", job.id);
  };
  return (
    <>
      <a class="back" href={href("clusters", cluster.name, "jobs")}>
        All jobs
      </a>
      <Card
        title="Submit a job"
        actions={<Pick label="Open a script" onPick={([file]) => file && reading.run(() => read(file.name, file))} />}
      >
        <Problem failure={reading.failure} />
        <Form action="Submit" onSubmit={submit}>
          <Field label="Script" hint="For Slurm, PBS, Grid Engine, LSF or HTCondor.">
            <textarea
              rows={10}
              required
              value={script}
              onInput={(event) => setScript(event.currentTarget.value)}
              {...verbatim}
            />
          </Field>
          <div class="fields">
            <Field label="Name">
              <input value={name} required onInput={(event) => setName(event.currentTarget.value)} {...verbatim} />
            </Field>
            <Field label="Runs in">
              <input
                name="folder"
                defaultValue={path?.slice(0, path.lastIndexOf("/")) ?? `/home/${cluster.user}`}
                {...verbatim}
              />
            </Field>
          </div>
          <div class="fields narrow">
            <Field label="Nodes">
              <input name="nodes" inputMode="numeric" placeholder="1" />
            </Field>
            <Field label="CPUs a task">
              <input name="cpus" inputMode="numeric" placeholder="1" />
            </Field>
            <Field label="Memory a node">
              <input
                name="memory"
                placeholder="2G"
                pattern="\s*\d+\s*[MGTmgt]\s*"
                title="A number and a unit, such as 500M or 2G"
                {...verbatim}
              />
            </Field>
            <Field label="Minutes at most">
              <input name="time" inputMode="numeric" placeholder="60" />
            </Field>
          </div>
          <small>What you leave empty is as the script asks.</small>
        </Form>
      </Card>
    </>
  );
}
