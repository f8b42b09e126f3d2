import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, url, type Schemas, type Session } from "../api";
import { places } from "../format";
import { Card, Check, Field, Notice, Title, verbatim } from "../parts";
import { go, href } from "../route";
import {
  answersOf,
  fileFor,
  kind,
  summaryOf,
  templates,
  type Answers,
  type NodeKind,
  type Template,
} from "../templates";
import { Price } from "./price";

interface Props {
  session: Session;
  taken: string[];
  start?: string;
  refresh: () => Promise<void>;
}

const regions = {
  "": "Your usual place",
  "us-east-1": "USA, Virginia",
  "us-east-2": "USA, Ohio",
  "us-west-2": "USA, Oregon",
  "ca-central-1": "Canada, Montreal",
  "sa-east-1": "Brazil, São Paulo",
  "eu-west-1": "Ireland",
  "eu-west-2": "United Kingdom, London",
  "eu-central-1": "Germany, Frankfurt",
  "eu-north-1": "Sweden, Stockholm",
  "ap-south-1": "India, Mumbai",
  "ap-southeast-1": "Singapore",
  "ap-northeast-1": "Japan, Tokyo",
  "ap-southeast-2": "Australia, Sydney",
};
const idleTimes = { auto: "Let muster decide", "1m": "A minute", "10m": "Ten minutes", "1h": "An hour" };

const optionsOf = (choices: Record<string, string>): JSX.Element[] =>
  Object.entries(choices).map(([value, text]) => <option value={value}>{text}</option>);

type Texts<T> = { [Key in keyof T]: T[Key] extends string ? Key : never }[keyof T];

/** The attributes that tie an input to one of an object's texts. */
const binder =
  <T,>(object: T, change: (next: T) => void) =>
  (key: Texts<T>) => ({
    value: object[key] as string,
    onInput: (event: Event): void => change({ ...object, [key]: (event.target as HTMLInputElement).value }),
  });

function firstAnswers({ session, taken }: Props, template?: Template): Answers {
  const answers = answersOf(template);
  const stem = answers.name;
  for (let number = 2; taken.includes(answers.name); number++) answers.name = `${stem}-${number}`;
  // What is free comes first. Nobody spends money by leaving a choice alone, if they can help it.
  answers.provider = (session.providers.find(({ id }) => id === "local") ?? session.providers[0])?.id ?? "local";
  return answers;
}

function Kinds({ answers, change }: { answers: Answers; change: (next: Answers) => void }): JSX.Element {
  const setKinds = (kinds: NodeKind[]): void => change({ ...answers, kinds });
  const cloud = answers.provider !== "local";
  const add = (
    <button
      onClick={() =>
        setKinds([
          ...answers.kinds,
          kind(["main", "big"][answers.kinds.length] ?? `kind${answers.kinds.length + 1}`, 4, 8, 10),
        ])
      }
    >
      Add a kind of node
    </button>
  );
  return (
    <Card title="Nodes" actions={add}>
      {answers.kinds.length === 0 && (
        <p class="muted">Each job gets the cheapest machine that fits it. Add kinds of node to choose for yourself.</p>
      )}
      {answers.kinds.map((each, index) => {
        const set = (next: NodeKind): void => setKinds(answers.kinds.with(index, next));
        const bind = binder(each, set);
        const typed = cloud && each.type !== "";
        return (
          <fieldset class="fields narrow" aria-label={`Kind ${index + 1}`}>
            <Field label="Called">
              <input {...bind("name")} {...verbatim} />
            </Field>
            {!typed && (
              <Field label="CPUs">
                <input {...bind("cpus")} inputMode="numeric" />
              </Field>
            )}
            {!typed && (
              <Field label="Memory, GB">
                <input {...bind("memory")} inputMode="decimal" />
              </Field>
            )}
            <Field label="At most">
              <input {...bind("max")} inputMode="numeric" />
            </Field>
            {cloud && (
              <Field label={typed ? "Model" : "Or a model"}>
                <input {...bind("type")} {...verbatim} placeholder="c7g.4xlarge" />
              </Field>
            )}
            <div class="row spread whole">
              {cloud ? (
                <Check
                  label="Use spare capacity: far cheaper, but a job may have to restart"
                  checked={each.spare}
                  onChange={() => set({ ...each, spare: !each.spare })}
                />
              ) : (
                <span />
              )}
              <button class="quiet" onClick={() => setKinds(answers.kinds.filter((other) => other !== each))}>
                Remove
              </button>
            </div>
          </fieldset>
        );
      })}
    </Card>
  );
}

function Questions(props: Props & { template?: Template }): JSX.Element {
  const { session, template, refresh } = props;
  const [answers, setAnswers] = useState(() => firstAnswers(props, template));
  const [advanced, setAdvanced] = useState(!template);
  const [edited, setEdited] = useState<string>();
  const bind = binder(answers, setAnswers);
  const cloud = answers.provider !== "local";
  const file = edited ?? fileFor(answers);
  const create = async (): Promise<void> => {
    const { name } = await call<Schemas["Begun"]>("POST", url(["clusters"]), { file });
    await refresh();
    go("clusters", name);
  };
  return (
    <>
      <a class="back" href={href("new")}>
        Templates
      </a>
      <Title text={template ? `New cluster: ${template.title}` : "New cluster"} />
      <div class="columns">
        <div class="stack">
          {edited === undefined && (
            <Card title="Basics">
              <div class="fields">
                <Field label="Name">
                  <input {...bind("name")} {...verbatim} />
                </Field>
                <Field label="Where it runs">
                  <select {...bind("provider")}>
                    {session.providers.map(({ id, configured }) => (
                      <option value={id}>
                        {places[id] ?? id}
                        {configured ? "" : " (not set up)"}
                      </option>
                    ))}
                  </select>
                </Field>
                {cloud && (
                  <Field label="Location">
                    <select {...bind("region")}>{optionsOf(regions)}</select>
                  </Field>
                )}
                {cloud && (
                  <Field label="Budget, in US dollars" hint="A hard stop.">
                    <input {...bind("budget")} inputMode="decimal" />
                  </Field>
                )}
                {cloud && (advanced || answers.serve) && (
                  <Field
                    label="Who may connect"
                    hint="Your members' addresses, such as your campus's 192.0.2.0/24, and your own."
                  >
                    <input {...bind("allow")} {...verbatim} placeholder="Only you" />
                  </Field>
                )}
              </div>
              {!advanced && (
                <ul class="ticked">
                  {summaryOf(answers).map((line) => (
                    <li>{line}</li>
                  ))}
                </ul>
              )}
              {!cloud && template === templates.gpu && (
                <Notice
                  tone="wait"
                  message="Nodes on this computer have no GPU"
                  remedy="You can try the cluster here, and get GPUs in a cloud."
                />
              )}
              {!advanced && (
                <div>
                  <button onClick={() => setAdvanced(true)}>Advanced settings</button>
                </div>
              )}
            </Card>
          )}
          {advanced && edited === undefined && (
            <>
              <Kinds answers={answers} change={setAnswers} />
              <Card title="More">
                <div class="fields">
                  <Field label="Keep a node without a job for">
                    <select {...bind("idle")}>{optionsOf(idleTimes)}</select>
                  </Field>
                  {cloud && (
                    <Field label="Room for files, GB">
                      <input {...bind("storage")} inputMode="numeric" />
                    </Field>
                  )}
                  {cloud && (
                    <Field label="Limit for each person, in US dollars">
                      <input {...bind("eachUser")} inputMode="decimal" placeholder="None" />
                    </Field>
                  )}
                  {cloud && (
                    <Field label="Software to install" hint="Debian's names, such as gromacs or r-base.">
                      <input {...bind("packages")} {...verbatim} />
                    </Field>
                  )}
                </div>
                {cloud && (
                  <Check
                    label="Members open this app at the cluster's own address"
                    checked={answers.serve}
                    onChange={() => setAnswers({ ...answers, serve: !answers.serve })}
                  />
                )}
              </Card>
            </>
          )}
          {advanced && (
            <Card
              title="Cluster file"
              actions={
                edited === undefined ? (
                  <button onClick={() => setEdited(file)}>Edit as text</button>
                ) : (
                  <button onClick={() => setEdited(undefined)}>Discard the text</button>
                )
              }
            >
              {edited === undefined ? (
                <pre>{file}</pre>
              ) : (
                <textarea
                  aria-label="The cluster file's text"
                  rows={14}
                  value={edited}
                  onInput={(event) => setEdited(event.currentTarget.value)}
                  {...verbatim}
                />
              )}
            </Card>
          )}
        </div>
        <Price file={file} action="Create cluster" onAccept={create} />
      </div>
    </>
  );
}

export function Wizard(props: Props): JSX.Element {
  const { start } = props;
  if (start)
    return (
      <Questions key={start} {...props} template={Object.hasOwn(templates, start) ? templates[start] : undefined} />
    );
  return (
    <>
      <a class="back" href={href()}>
        Clusters
      </a>
      <Title text="New cluster" />
      <h2>Quick Start: what is it for?</h2>
      <div class="tiles">
        {Object.entries(templates).map(([id, { title, about }]) => (
          <a class="tile" href={href("new", id)}>
            <h3>{title}</h3>
            <span class="muted">{about}</span>
          </a>
        ))}
      </div>
      <h2>Or choose everything yourself</h2>
      <div class="tiles">
        <a class="tile" href={href("new", "advanced")}>
          <h3>Advanced</h3>
          <span class="muted">Kinds of node, storage, software and access, or a cluster file of your own.</span>
        </a>
      </div>
    </>
  );
}
