import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, within, type Cluster, type Reply, type Schemas } from "../api";
import { byName, bytes, counted, moment } from "../format";
import { useLoaded } from "../hooks";
import { Ask, Await, Dialog, Empty, Field, Form, Meter, Notice, Pick, Table, verbatim } from "../parts";
import { href } from "../route";
import { drop, enqueue, useUploads, type Upload } from "../uploads";
import { scriptLimit } from "./submit";

type Entry = Schemas["Entry"];

const mostShown = 500;

const partsOf = (path: string): string[] => path.split("/").filter(Boolean);
export const folderLink = (cluster: Cluster, path: string): string =>
  href("clusters", cluster.name, "files", ...partsOf(path));

function Progress({ each }: { each: Upload }): JSX.Element {
  const { file, sent, failure } = each;
  if (failure)
    return (
      <Notice tone="bad" message={`${file.name} was not uploaded: ${failure.message}`} remedy={failure.remedy}>
        <button onClick={() => drop(each)}>Dismiss</button>
      </Notice>
    );
  return (
    <div class="notice busy">
      <div>
        <p class="strong">{file.name}</p>
        <Meter label={bytes(file.size)} percent={(100 * sent) / Math.max(file.size, 1)} />
      </div>
      <button onClick={() => drop(each)}>Stop</button>
    </div>
  );
}

function Listing({
  cluster,
  folder,
  entries,
  reload,
}: {
  cluster: Cluster;
  folder: string;
  entries: Entry[];
  reload: () => void;
}): JSX.Element {
  const row = ({ name, kind, size, modified, link }: Entry): Parameters<typeof Table>[0]["rows"][0] => {
    const path = `${folder}/${name}`;
    const isScript =
      kind === "file" && size <= scriptLimit && /\.(sh|bash|slurm|sbatch|pbs|sge|lsf|job|sub|submit)$/.test(name);
    const change = (method: string, to?: string): Promise<void> =>
      call(method, within(cluster, ["file"], { path, to })).then(reload);
    return [
      name,
      <span class={`entry ${kind}`}>
        {kind === "other" ? (
          name
        ) : (
          <a
            href={kind === "folder" ? folderLink(cluster, path) : within(cluster, ["file"], { path })}
            download={kind === "file" ? name : undefined}
          >
            {name}
          </a>
        )}
        {link && <small> (link)</small>}
      </span>,
      kind === "file" ? bytes(size) : "",
      moment(modified),
      <>
        {isScript && (
          <a
            class="button quiet"
            aria-label={`Run ${name}`}
            href={href("clusters", cluster.name, "jobs", "new", ...partsOf(path))}
          >
            Run
          </a>
        )}
        <Ask
          label="Rename"
          name={`Rename ${name}`}
          look="quiet"
          title={`Rename ${name}`}
          action="Rename"
          onSubmit={({ to }) => change("PATCH", `${folder}/${to}`)}
        >
          <Field label="New name">
            <input name="to" required defaultValue={name} {...verbatim} />
          </Field>
        </Ask>
        <Ask
          label="Delete"
          name={`Delete ${name}`}
          look="quiet"
          title={`Delete ${name}?`}
          action="Delete for good"
          danger
          onSubmit={() => change("DELETE")}
        >
          <p>{kind === "folder" && !link ? "Everything in it is deleted too. " : ""}This cannot be undone.</p>
        </Ask>
      </>,
    ];
  };
  const sorted = entries.toSorted(
    (a, b) => Number(b.kind === "folder") - Number(a.kind === "folder") || byName(a.name, b.name),
  );
  return (
    <div class="card">
      <Table titles={["Name", "-#Size", "-Changed", "Actions"]} rows={sorted.slice(0, mostShown).map(row)} />
      {sorted.length > mostShown && (
        <small>And {(sorted.length - mostShown).toLocaleString()} more. Type in the filter to find them.</small>
      )}
    </div>
  );
}

export function Files({
  cluster,
  parts,
  others,
}: {
  cluster: Cluster;
  parts: string[];
  others: string[];
}): JSX.Element {
  const home = `/home/${cluster.user}`;
  const folder = parts.length ? "/" + parts.join("/") : home;
  const [uploads, finished] = useUploads();
  const loaded = useLoaded<Reply<"list_folder">>(within(cluster, ["folder"], { path: folder }), finished);
  const [filter, setFilter] = useState({ folder, text: "" });
  const [clashing, setClashing] = useState<File[]>([]);
  const wanted = filter.folder === folder ? filter.text.toLowerCase() : "";
  const send = (file: File, existing: string): void =>
    enqueue(file, within(cluster, ["file"], { path: `${folder}/${file.name}`, existing }));
  const take = (files: File[]): void => {
    const names = new Set(loaded.value?.entries.map((entry) => entry.name));
    for (const file of files) if (!names.has(file.name)) send(file, "keep");
    setClashing(files.filter((file) => names.has(file.name)));
  };
  const onDrop = (event: DragEvent): void => {
    event.preventDefault();
    take([...(event.dataTransfer?.files ?? [])]);
  };
  const replace = async (): Promise<void> => {
    for (const file of clashing) send(file, "replace");
    setClashing([]);
  };
  return (
    <div class="stack grow" onDragOver={(event) => event.preventDefault()} onDrop={onDrop}>
      <div class="row spread">
        <div class="row">
          <Pick label="Upload" look="primary" multiple onPick={take} />
          <Ask
            label="New folder"
            title="New folder"
            action="Make folder"
            onSubmit={({ name }) =>
              call("POST", within(cluster, ["folder"], { path: `${folder}/${name}` })).then(loaded.reload)
            }
          >
            <Field label="Name">
              <input name="name" required {...verbatim} />
            </Field>
          </Ask>
          <a class="button quiet" href={folderLink(cluster, home)}>
            Home
          </a>
          <a class="button quiet" href={folderLink(cluster, "/shared")}>
            Shared
          </a>
          {others.map((path) => (
            <a class="button quiet" href={folderLink(cluster, path)}>
              {path}
            </a>
          ))}
        </div>
        <input
          type="search"
          aria-label="Filter files"
          placeholder="Filter; a dot shows hidden files"
          value={filter.folder === folder ? filter.text : ""}
          onInput={(event) => setFilter({ folder, text: event.currentTarget.value })}
          {...verbatim}
        />
      </div>
      <h2 class="path">
        {partsOf(folder).map((part, index, all) => (
          <>
            {" "}
            /{" "}
            {index + 1 < all.length ? (
              <a href={folderLink(cluster, all.slice(0, index + 1).join("/"))}>{part}</a>
            ) : (
              part
            )}
          </>
        ))}
      </h2>
      {uploads.slice(0, 5).map((each) => (
        <Progress each={each} />
      ))}
      {uploads.length > 5 && <small>And {counted(uploads.length - 5, "more upload")}.</small>}
      <Await loaded={loaded}>
        {({ entries, whole }) => {
          const shown = entries.filter(
            ({ name }) => name.toLowerCase().includes(wanted) && (!name.startsWith(".") || wanted.startsWith(".")),
          );
          return (
            <>
              {!whole && (
                <Notice
                  tone="wait"
                  message={`Only ${entries.length.toLocaleString()} of this folder's entries are listed`}
                  remedy="The terminal shows all."
                />
              )}
              {shown.length ? (
                <Listing cluster={cluster} folder={folder} entries={shown} reload={loaded.reload} />
              ) : (
                <Empty title={wanted ? "Nothing matches" : "This folder is empty"}>
                  <p>Drop files here to upload them.</p>
                </Empty>
              )}
            </>
          );
        }}
      </Await>
      {clashing.length > 0 && (
        <Dialog
          title={`Replace ${clashing.length === 1 ? clashing[0]?.name : counted(clashing.length, "file")}?`}
          onClose={() => setClashing([])}
        >
          <Form action="Replace" danger onSubmit={replace} onCancel={() => setClashing([])}>
            <p>What is on the cluster under the same name will be lost.</p>
          </Form>
        </Dialog>
      )}
    </div>
  );
}
