// Uploads go on while their user looks at other pages.
import { useEffect, useState } from "preact/hooks";
import { asFailure, upload, type Failure } from "./api";

export interface Upload {
  file: File;
  url: string;
  sent: number;
  stop: AbortController;
  failure?: Failure;
}

const uploads = new Set<Upload>();
const changes = new EventTarget();
let finished = 0;
let queue = Promise.resolve();

const tell = (): void => void changes.dispatchEvent(new Event("change"));

addEventListener("beforeunload", (event) => [...uploads].some((each) => !each.failure) && event.preventDefault());

export function drop(each: Upload): void {
  each.stop.abort();
  uploads.delete(each);
  tell();
}

export function enqueue(file: File, url: string): void {
  const each: Upload = { file, url, sent: 0, stop: new AbortController() };
  uploads.add(each);
  tell();
  queue = queue.then(async () => {
    try {
      if (!each.stop.signal.aborted) await upload(url, file, (sent) => ((each.sent = sent), tell()), each.stop.signal);
      uploads.delete(each);
    } catch (error) {
      each.failure = asFailure(error);
    }
    finished += 1;
    tell();
  });
}

/** Those that are under way or have failed, and how many have ended. */
export function useUploads(): [Upload[], number] {
  const [, redraw] = useState({});
  useEffect(() => {
    const listener = (): void => redraw({});
    changes.addEventListener("change", listener);
    return () => changes.removeEventListener("change", listener);
  }, []);
  return [[...uploads], finished];
}
