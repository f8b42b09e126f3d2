import { useEffect, useRef, useState } from "preact/hooks";
import { asFailure, get, type Failure } from "./api";

export const sleep = (milliseconds: number): Promise<void> =>
  new Promise((resolve) => setTimeout(resolve, milliseconds));

export interface Loaded<T> {
  value?: T;
  failure?: Failure;
  reload: () => void;
}

/** What is at `path`, fetched again when `version` changes, though not more than twice a second, and
 * until a server that is not ready has answered. */
export function useLoaded<T>(path: string | undefined, version?: unknown): Loaded<T> {
  const [state, setState] = useState<{ path?: string; value?: T; failure?: Failure }>({});
  const again = useRef<() => void>(() => undefined);
  useEffect(() => {
    const stop = new AbortController();
    let wanted = false;
    let busy = false;
    const load = async (): Promise<void> => {
      wanted = true;
      if (busy || path === undefined) return;
      for (busy = true; wanted && !stop.signal.aborted; await sleep(500)) {
        wanted = false;
        const next = await get<T>(path, stop.signal).then(
          (value) => ({ value }),
          (error) => ({ failure: asFailure(error) }),
        );
        if (!stop.signal.aborted) setState({ path, ...next });
        if ("failure" in next && [0, 502, 503].includes(next.failure.status)) {
          wanted = true;
          await sleep(1500);
        }
      }
      busy = false;
    };
    again.current = () => void load();
    return () => stop.abort();
  }, [path]);
  useEffect(() => again.current(), [path, version]);
  return { ...(state.path === path ? state : {}), reload: () => again.current() };
}

export interface Action {
  busy: boolean;
  failure?: Failure;
  run: (work: () => Promise<unknown>) => void;
}

/** For what a button does: one at a time, with its failure. */
export function useAction(): Action {
  const [state, setState] = useState<{ busy: boolean; failure?: Failure }>({ busy: false });
  const run = (work: () => Promise<unknown>): void => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error) => setState({ busy: false, failure: asFailure(error) }),
    );
  };
  return { ...state, run };
}

const lonelyAfter = 3600_000;

/** False while the page is hidden, or has been left alone for an hour: watching keeps a cloud's cluster from pausing. */
export function useAttention(): boolean {
  const [attended, setAttended] = useState(!document.hidden);
  useEffect(() => {
    let timer = 0;
    const note = (): void => {
      setAttended(!document.hidden);
      clearTimeout(timer);
      timer = setTimeout(() => setAttended(false), lonelyAfter);
    };
    const signs = ["visibilitychange", "pointerdown", "pointermove", "keydown"];
    for (const sign of signs) document.addEventListener(sign, note, true);
    note();
    return () => {
      clearTimeout(timer);
      for (const sign of signs) document.removeEventListener(sign, note, true);
    };
  }, []);
  return attended;
}

/** Calls `step` again and again while `active`, and rests after a failure, which it returns. */
export function useFeed(
  active: boolean,
  key: unknown,
  step: (signal: AbortSignal) => Promise<void>,
): Failure | undefined {
  const [failure, setFailure] = useState<Failure>();
  const attended = useAttention();
  useEffect(() => {
    const stop = new AbortController();
    void (async () => {
      for (let rest = 250; active && attended && !stop.signal.aborted;) {
        try {
          await step(stop.signal);
          setFailure(undefined);
          rest = 250;
        } catch (error) {
          if (stop.signal.aborted) return;
          setFailure(asFailure(error));
          await sleep((rest = Math.min(rest * 2, 5000)));
        }
      }
    })();
    return () => stop.abort();
  }, [active, attended, key]);
  return active ? failure : undefined;
}

/** A number that grows that often. */
export function useTick(milliseconds: number): number {
  const [tick, setTick] = useState(0);
  const attended = useAttention();
  useEffect(() => {
    const timer = attended ? setInterval(() => setTick((last) => last + 1), milliseconds) : 0;
    return () => clearInterval(timer);
  }, [milliseconds, attended]);
  return tick;
}

/** `value`, once it has stood still for that long. */
export function useSettled<T>(value: T, milliseconds: number): T {
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(value), milliseconds);
    return () => clearTimeout(timer);
  }, [value]);
  return settled;
}
