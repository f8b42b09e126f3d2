import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, url, within, type Cluster, type Person, type Reply, type Session } from "../api";
import { day } from "../format";
import { useLoaded } from "../hooks";
import { Ask, Await, Card, Copy, Field, Notice, Table, verbatim, type Fields } from "../parts";
import { NewPassword, newPasswordIn, Ways } from "./sign-in";

export function Account({ session, cluster }: { session: Session; cluster: Cluster }): JSX.Element {
  const own = (...parts: string[]): string => within(cluster, ["people", cluster.user, ...parts]);
  const loaded = useLoaded<Person>(own());
  const [token, setToken] = useState<string>();
  const [changed, setChanged] = useState(false);
  const signsIn = cluster.role !== "operator";
  const setPassword = async (fields: Fields): Promise<void> => {
    const password = newPasswordIn(fields);
    await call("PUT", own("password"), { password, current: fields.current });
    // That has ended every session of theirs, this one too.
    if (signsIn) await call("POST", url(["session"]), { user: cluster.user, password });
    setChanged(true);
    loaded.reload();
  };
  const makeToken = async ({ name }: Fields): Promise<void> => {
    setToken((await call<Reply<"add_token">>("POST", own("tokens"), { name })).token);
    loaded.reload();
  };
  const remover = (kind: string, id: string, what: string): JSX.Element => (
    <Ask
      label="Remove"
      name={`Remove ${what}`}
      look="quiet"
      title={`Remove ${what}?`}
      action="Remove it"
      danger
      onSubmit={() => call("DELETE", own(kind, id)).then(loaded.reload)}
    >
      <p>It stops working at once.{kind === "identities" && " You will have to sign in again."}</p>
    </Ask>
  );
  const host = cluster.address || (cluster.provider === "local" ? "" : location.hostname);
  const show = (person: Person): JSX.Element => (
    <>
      <Card
        title="Signing in"
        actions={
          <Ask
            label={person.password ? "Change password" : "Set a password"}
            title="Your password"
            action="Save password"
            onSubmit={setPassword}
          >
            {person.password && signsIn && (
              <Field label="Current password">
                <input name="current" type="password" required autocomplete="current-password" />
              </Field>
            )}
            <NewPassword />
          </Ask>
        }
      >
        <p>
          You are <strong>{person.user}</strong>, {person.role === "admin" ? "an administrator" : "a member"} of this
          cluster.
          {person.role === "admin" && !cluster.one_user && " Your password is also what sudo asks for."}
        </p>
        {changed && <Notice tone="good" message="Your password is saved" />}
        {person.identities.length > 0 && (
          <Table
            titles={["Linked account", "Actions"]}
            rows={person.identities.map(({ id, label }) => [id, label, remover("identities", id, label)])}
          />
        )}
        {signsIn && session.ways.length > 0 && (
          <div class="row">
            <Ways session={session} verb="Link" extra={{ link: true }} />
          </div>
        )}
      </Card>
      <Card
        title="ssh keys"
        actions={
          <Ask
            label="Add a key"
            title="Add an ssh key"
            action="Add key"
            onSubmit={(fields) => call("POST", own("keys"), fields).then(loaded.reload)}
          >
            <Field label="Public key" hint="The line in ~/.ssh/id_ed25519.pub on your computer.">
              <textarea name="key" rows={4} required {...verbatim} />
            </Field>
          </Ask>
        }
      >
        {person.keys.length ? (
          <Table
            titles={["Key", "-Type", "Actions"]}
            rows={person.keys.map(({ id, type, comment }) => [
              id,
              comment || id,
              type,
              remover("keys", id, `key ${comment || id}`),
            ])}
          />
        ) : (
          <p class="muted">With a key you can use ssh, rsync and your own editor.</p>
        )}
        {host && <Copy label="The ssh command" text={`ssh ${person.user}@${host}`} />}
      </Card>
      <Card
        title="API tokens"
        actions={
          <Ask label="New token" title="New API token" action="Make token" onSubmit={makeToken}>
            <Field label="What it is for" hint="It can do all that you can on this cluster, for a year.">
              <input name="name" required autocomplete="off" />
            </Field>
          </Ask>
        }
      >
        {token && (
          <>
            <Notice tone="good" message="Copy your token now" remedy="It is not shown again." />
            <Copy label="Your new token" text={token} />
          </>
        )}
        {person.tokens.length > 0 && (
          <Table
            titles={["Token", "Expires", "Actions"]}
            rows={person.tokens.map(({ id, name, expires }) => [
              id,
              name,
              day(expires),
              remover("tokens", id, `token ${name}`),
            ])}
          />
        )}
        <p class="muted">
          A token lets your own programs use <a href="/api/openapi.json">the API</a>.
        </p>
      </Card>
    </>
  );
  return <Await loaded={loaded}>{show}</Await>;
}
