import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call, Failure, within, type Cluster, type Person, type Reply, type Schemas } from "../api";
import { counted, csv, day, save } from "../format";
import { useAction, useLoaded } from "../hooks";
import {
  Ask,
  Await,
  Badge,
  Card,
  Check,
  Copy,
  Dialog,
  Field,
  Notice,
  Pick,
  Problem,
  Table,
  verbatim,
  type Fields,
} from "../parts";
import { href } from "../route";
import { folderLink } from "./files";

type Invitations = Reply<"invite">["invitations"];

const linkFor = (invitation: string): string => location.origin + "/" + href("invitation", invitation);

function Links({ invitations, onClose }: { invitations: Invitations; onClose: () => void }): JSX.Element | null {
  const [first] = invitations;
  if (!first) return null;
  const download = (): void =>
    save(
      "invitations.csv",
      csv([
        ["user", "name", "email", "link"],
        ...invitations.map((each) => [each.user, each.name, each.email, linkFor(each.invitation)]),
      ]),
    );
  return (
    <Dialog
      title={invitations.length === 1 ? `A link for ${first.user}` : counted(invitations.length, "invitation")}
      onClose={onClose}
    >
      <p>
        Each link works once, until {day(first.expires)}, and is shown only now. Whoever opens it chooses how to sign
        in.
      </p>
      {invitations.length === 1 && <Copy label="Invitation link" text={linkFor(first.invitation)} />}
      {/^(127\.|localhost)/.test(location.hostname) && (
        <Notice
          tone="wait"
          message="This address works only on this computer"
          remedy="To let others in, start the app with `muster web --listen`."
        />
      )}
      <div class="row last">
        {invitations.length > 1 && (
          <button class="primary" onClick={download}>
            Download the links
          </button>
        )}
        <button onClick={onClose}>Close</button>
      </div>
    </Dialog>
  );
}

function Details({ person }: { person?: Person }): JSX.Element {
  return (
    <>
      <Field label="Full name">
        <input name="name" defaultValue={person?.name} autocomplete="off" />
      </Field>
      <Field label="Email address">
        <input name="email" type="email" defaultValue={person?.email} autocomplete="off" />
      </Field>
      {!person?.owner && (
        <Check
          name="admin"
          defaultChecked={person?.role === "admin"}
          label="Administrator: manages people, and has sudo"
        />
      )}
    </>
  );
}

const detailsIn = ({ name, email, admin }: Fields, owner = false): object => ({
  name,
  email,
  role: admin || owner ? "admin" : "member",
});

function Projects({ cluster, people }: { cluster: Cluster; people: Person[] }): JSX.Element {
  const loaded = useLoaded<Reply<"list_projects">>(within(cluster, ["projects"]), people);
  const put = (name: string, data: FormData): Promise<void> =>
    call("PUT", within(cluster, ["projects", name]), { members: data.getAll("member") }).then(loaded.reload);
  const members = (project?: Schemas["Project"]): JSX.Element => (
    <fieldset class="members">
      <legend>Members</legend>
      {people.map(({ user, name }) => (
        <Check
          key={user}
          name="member"
          value={user}
          defaultChecked={project?.members.includes(user)}
          label={name ? `${name} (${user})` : user}
        />
      ))}
    </fieldset>
  );
  const add = (
    <Ask
      label="New project"
      title="New project"
      action="Make project"
      onSubmit={async ({ name = "" }, data) => {
        if (loaded.value?.projects.some((project) => project.name === name))
          throw new Failure(`there is already a project ${name}`);
        await put(name, data);
      }}
    >
      <Field label="Name" hint="Also of its folder in /shared.">
        <input name="name" required {...verbatim} />
      </Field>
      {members()}
    </Ask>
  );
  const row = (project: Schemas["Project"]): Parameters<typeof Table>[0]["rows"][0] => [
    project.name,
    <a href={folderLink(cluster, project.folder)}>{project.folder}</a>,
    project.members.length > 6 ? `${project.members.length} people` : project.members.join(", "),
    <>
      <Ask
        label="Edit"
        name={`Edit ${project.name}`}
        look="quiet"
        title={`Project ${project.name}`}
        action="Save"
        onSubmit={(_, data) => put(project.name, data)}
      >
        {members(project)}
      </Ask>
      <Ask
        label="Remove"
        name={`Remove ${project.name}`}
        look="quiet"
        title={`Remove ${project.name}?`}
        action="Remove project"
        danger
        onSubmit={() => call("DELETE", within(cluster, ["projects", project.name])).then(loaded.reload)}
      >
        <p>Its folder is closed to everyone, and its files are kept.</p>
      </Ask>
    </>,
  ];
  return (
    <Card title="Projects" actions={add}>
      <Await loaded={loaded}>
        {({ projects }) =>
          projects.length ? (
            <Table titles={["Folder", "Members", "Actions"]} rows={projects.map(row)} />
          ) : (
            <p class="muted">A project is a folder that some people share, and nobody else can enter.</p>
          )
        }
      </Await>
    </Card>
  );
}

export function People({ cluster }: { cluster: Cluster }): JSX.Element {
  const loaded = useLoaded<Reply<"list_people">>(within(cluster, ["people"]));
  const [invitations, setInvitations] = useState<Invitations>([]);
  const [listed, setListed] = useState<Reply<"add_class_list">>();
  const [filter, setFilter] = useState("");
  const { failure, run } = useAction();
  const invite = async (users: string[]): Promise<void> => {
    setInvitations((await call<Reply<"invite">>("POST", within(cluster, ["invitations"]), { users })).invitations);
    loaded.reload();
  };
  const add = async (person: object): Promise<void> =>
    invite([(await call<Person>("POST", within(cluster, ["people"]), person)).user]);
  const addList = async (file: File): Promise<void> => {
    const result = await call<Reply<"add_class_list">>("POST", within(cluster, ["class-list"]), file);
    setListed(result);
    await invite(result.added);
  };
  const row = (person: Person): Parameters<typeof Table>[0]["rows"][0] => {
    const { user, name, email, owner, state } = person;
    const change = (method: string, body?: object): Promise<void> =>
      call(method, within(cluster, ["people", user]), body).then(loaded.reload);
    return [
      user,
      <>
        <strong>{user}</strong> <span class="muted">{name}</span>
      </>,
      email,
      owner ? "Owner" : person.role === "admin" ? "Administrator" : "Member",
      <Badge state={state} />,
      state === "removed" || state === "leaving" ? (
        <button
          class="quiet"
          aria-label={`Restore ${user}`}
          onClick={() => run(() => add({ user, name, email, restore: true }))}
        >
          Restore
        </button>
      ) : (
        <>
          <button class="quiet" aria-label={`Invite ${user}`} onClick={() => run(() => invite([user]))}>
            Invite
          </button>
          <Ask
            label="Edit"
            name={`Edit ${user}`}
            look="quiet"
            title={`Edit ${user}`}
            action="Save"
            onSubmit={(fields) => change("PATCH", detailsIn(fields, owner))}
          >
            <Details person={person} />
          </Ask>
          {!owner && (
            <Ask
              label="Remove"
              name={`Remove ${user}`}
              look="quiet"
              title={`Remove ${user}?`}
              action="Remove person"
              danger
              onSubmit={() => change("DELETE")}
            >
              <p>They are signed out at once, and their jobs and terminals end. Their files are kept.</p>
            </Ask>
          )}
        </>
      ),
    ];
  };
  const actions = !cluster.one_user && (
    <>
      <Pick label="Add a class list" onPick={([file]) => file && run(() => addList(file))} />
      <Ask
        label="Add a person"
        look="primary"
        title="Add a person"
        action="Add and invite"
        onSubmit={(fields) => add({ user: fields.user?.trim(), ...detailsIn(fields) })}
      >
        <Field label="User name" hint="Lower-case letters and digits.">
          <input name="user" required autocomplete="off" {...verbatim} />
        </Field>
        <Details />
      </Ask>
    </>
  );
  return (
    <Await loaded={loaded}>
      {({ people }) => {
        const shown = people.filter(({ user, name, email }) =>
          `${user} ${name} ${email}`.toLowerCase().includes(filter.toLowerCase()),
        );
        return (
          <>
            <Card title="People" actions={actions}>
              {cluster.one_user && (
                <Notice
                  tone="off"
                  message="This cluster has only one user id, so it cannot keep two people apart"
                  remedy="A cluster made with `sudo muster web` has many, and so has one in a cloud."
                />
              )}
              <Problem failure={failure} />
              {listed && (
                <Notice
                  tone="good"
                  message={`${listed.added.length} added, and ${listed.existing.length} already here`}
                  remedy={listed.removed.length ? `Removed earlier, and left out: ${listed.removed.join(", ")}.` : ""}
                />
              )}
              {people.length > 15 && (
                <input
                  type="search"
                  aria-label="Search people"
                  placeholder="Search"
                  value={filter}
                  onInput={(event) => setFilter(event.currentTarget.value)}
                />
              )}
              <Table titles={["Person", "-Email", "-Role", "State", "Actions"]} rows={shown.slice(0, 300).map(row)} />
              {shown.length > 300 && <small>And {shown.length - 300} more. Search to find them.</small>}
              {!cluster.one_user && people.length === 1 && (
                <small>A class list is a CSV file with a column called email or user.</small>
              )}
            </Card>
            {!cluster.one_user && (
              <Projects
                cluster={cluster}
                people={people.filter(({ state }) => state !== "removed" && state !== "leaving")}
              />
            )}
            {invitations.length > 0 && <Links invitations={invitations} onClose={() => setInvitations([])} />}
          </>
        );
      }}
    </Await>
  );
}
