import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asFailure, call, Failure, url, type Reply, type Session } from "../api";
import { useAction } from "../hooks";
import { Field, Form, Notice, Problem, Title, verbatim, Waiting, type Fields } from "../parts";
import { href } from "../route";

const troubles: Record<string, [string, string]> = {
  link: ["That link has been used, or has expired", "Run `muster web` again for a new one."],
  uninvited: ["That account has not been invited", "Open your invitation first, or ask an administrator for one."],
  stale: ["That attempt to sign in is too old, or began in another browser", "Try again."],
  declined: ["The provider did not sign you in", "Try again."],
  taken: ["That account already belongs to another person on the cluster", "Use another."],
  failed: ["Signing in with the provider failed", "Try again. The server's log has the cause."],
};

function arrive(place: string): void {
  location.replace(place);
  location.reload();
}

export function Ways({ session, verb, extra = {} }: { session: Session; verb: string; extra?: object }): JSX.Element {
  const { failure, run } = useAction();
  const begin = async (way: string): Promise<void> =>
    location.assign((await call<Reply<"begin_sign_in">>("POST", url(["session", "outside"]), { way, ...extra })).url);
  return (
    <>
      {session.ways.map((way) => (
        <button onClick={() => run(() => begin(way.id))}>
          {verb} {way.label}
        </button>
      ))}
      <Problem failure={failure} />
    </>
  );
}

export function NewPassword(): JSX.Element {
  return (
    <>
      <Field label="New password" hint="At least 10 characters. A few words make a good one.">
        <input name="password" type="password" required minLength={10} autocomplete="new-password" />
      </Field>
      <Field label="The same again">
        <input name="again" type="password" required autocomplete="new-password" />
      </Field>
    </>
  );
}

export function newPasswordIn(fields: Fields): string | undefined {
  if (fields.password !== fields.again) throw new Failure("the two passwords differ");
  return fields.password;
}

export function SignIn({ session, trouble }: { session: Session; trouble?: string }): JSX.Element {
  const [message, remedy] = (Object.hasOwn(troubles, trouble ?? "") && troubles[trouble ?? ""]) || [];
  const signIn = async (fields: Fields): Promise<void> => {
    await call("POST", url(["session"]), fields);
    arrive(location.hash.startsWith("#/clusters") ? location.hash : href());
  };
  return (
    <div class="card door">
      <Title text="Sign in" />
      {message && <Notice tone="bad" message={message} remedy={remedy} />}
      <Ways session={session} verb="Continue with" />
      {session.ways.length > 0 && <p class="or">or</p>}
      <Form action="Sign in" onSubmit={signIn}>
        <Field label="User name">
          <input name="user" required autocomplete="username" {...verbatim} />
        </Field>
        <Field label="Password">
          <input name="password" type="password" required autocomplete="current-password" />
        </Field>
      </Form>
      <small>New here, or forgot your password? Ask an administrator for a link.</small>
    </div>
  );
}

export function Invitation({ session, invitation }: { session: Session; invitation: string }): JSX.Element {
  const [found, setFound] = useState<Reply<"use_invitation"> | Failure>();
  const use = (password?: string): Promise<Reply<"use_invitation">> =>
    call("POST", url(["session", "invitation"]), { invitation, password });
  useEffect(() => void use().then(setFound, (error) => setFound(asFailure(error))), [invitation]);
  if (!found) return <Waiting />;
  if (found instanceof Failure) {
    return (
      <div class="card door">
        <Title text="Invitation" />
        <Problem failure={found} />
        <a class="button" href={href()}>
          Sign in
        </a>
      </div>
    );
  }
  return (
    <div class="card door">
      <Title text={`Welcome to ${found.cluster}`} />
      <p>
        Your user name is <strong>{found.user}</strong>. Choose how you will sign in.
      </p>
      <Ways session={session} verb="Continue with" extra={{ invitation }} />
      {session.ways.length > 0 && <p class="or">or</p>}
      <Form
        action="Set password"
        onSubmit={async (fields) => arrive(href("clusters", (await use(newPasswordIn(fields))).cluster))}
      >
        <input hidden readOnly autocomplete="username" value={found.user} />
        <NewPassword />
      </Form>
    </div>
  );
}
