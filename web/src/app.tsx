import { render, type JSX } from "preact";
import { useEffect, useErrorBoundary, useRef, useState } from "preact/hooks";
import { call, get, url, type Cluster, type Reply, type Session } from "./api";
import { useAttention, useFeed, useLoaded } from "./hooks";
import { ClusterPage } from "./pages/cluster";
import { Clusters } from "./pages/clusters";
import { Invitation, SignIn } from "./pages/sign-in";
import { Wizard } from "./pages/wizard";
import { Await, Empty, Notice, Problem, Title, Waiting } from "./parts";
import { go, href, useRoute } from "./route";
import "./style.css";

function Inside({ session, route }: { session: Session; route: string[] }): JSX.Element {
  const [list, setList] = useState<Cluster[]>();
  const [looks, setLooks] = useState(0);
  // A browser has six connections to a server, so a page holds only one open: a running cluster's own, or this.
  const [watched, setWatched] = useState(false);
  const version = useRef("");
  const look = async (signal?: AbortSignal, after?: string): Promise<void> => {
    const news = await get<Reply<"list_clusters">>(url(["clusters"], { after, wait: 25 }), signal);
    version.current = news.version;
    setList(news.clusters);
  };
  const failure = useFeed(!watched, looks, (signal) => look(signal, version.current));
  const refresh = (): Promise<void> => look().finally(() => setLooks((count) => count + 1));

  if (!list) return failure ? <Problem failure={failure} /> : <Waiting />;
  const [page, name, ...rest] = route;
  const cluster = list.find((each) => each.name === name);
  const only = list.length === 1 && !session.operator ? list[0] : undefined;
  if (only && page !== "clusters") location.replace(href("clusters", only.name));
  return (
    <>
      <Problem failure={failure} />
      {page === "new" && session.operator ? (
        <Wizard session={session} taken={list.map((each) => each.name)} start={name} refresh={refresh} />
      ) : page !== "clusters" || !name ? (
        <Clusters session={session} list={list} />
      ) : cluster ? (
        <ClusterPage
          key={name}
          session={session}
          cluster={cluster}
          route={rest}
          refresh={refresh}
          onWatching={setWatched}
        />
      ) : (
        <>
          <Title text={name} />
          <Empty title="This cluster is gone">
            <p>It has been deleted, or was never one of yours.</p>
            <a class="button" href={href()}>
              All clusters
            </a>
          </Empty>
        </>
      )}
    </>
  );
}

function App(): JSX.Element {
  const route = useRoute();
  const loaded = useLoaded<Session>(url(["session"]));
  const attended = useAttention();
  const [crash] = useErrorBoundary();
  useEffect(() => {
    addEventListener("refused", loaded.reload);
    return () => removeEventListener("refused", loaded.reload);
  }, []);
  const signOut = (): void => void call("DELETE", url(["session"])).finally(() => (go(), location.reload()));

  const pageFor = (session: Session): JSX.Element =>
    route[0] === "invitation" ? (
      <Invitation session={session} invitation={route[1] ?? ""} />
    ) : session.signed_in && route[0] !== "sign-in" ? (
      <Inside session={session} route={route} />
    ) : (
      <SignIn session={session} trouble={route[0] === "sign-in" ? route[1] : undefined} />
    );
  return (
    <>
      <header>
        <a class="brand" href={href()}>
          <img src="/icon.svg" alt="" width={22} height={22} /> muster
        </a>
        {loaded.value?.signed_in && (
          <button class="quiet" onClick={signOut}>
            Sign out
          </button>
        )}
      </header>
      <main>
        {!attended && (
          <Notice tone="off" message="This page has stopped updating" remedy="It goes on when you touch it." />
        )}
        {crash ? (
          <Notice tone="bad" message={`This page has failed: ${String(crash)}`} remedy="Reload it." />
        ) : (
          <Await loaded={loaded}>{pageFor}</Await>
        )}
      </main>
    </>
  );
}

render(<App />, document.body);
