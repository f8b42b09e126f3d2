import type { Replies, Schemas } from "../../build/web/openapi";

export type { Schemas };
export type Cluster = Schemas["Cluster"];
export type Job = Schemas["Job"];
export type Person = Schemas["Person"];
export type Session = Schemas["Session"];

/** What an operation of the API answers with. */
export type Reply<Id extends keyof Replies> = Replies[Id];

export class Failure extends Error {
  constructor(
    message: string,
    readonly remedy = "",
    readonly status = 0,
  ) {
    super(message);
  }
}

export const asFailure = (error: unknown): Failure => (error instanceof Failure ? error : new Failure(String(error)));

const unreachable = (): Failure =>
  new Failure("the server cannot be reached", "Check your connection, and that it is still running.");

function refusal(status: number, text: string): Failure {
  if (status === 401) dispatchEvent(new Event("refused"));
  try {
    const said = JSON.parse(text) as Schemas["Error"];
    return new Failure(said.error, said.remedy, status);
  } catch {
    return new Failure(`the server answered with status ${status}`, "", status);
  }
}

type Query = Record<string, string | number | boolean | undefined>;

/** A path under /api/v1, with each part and parameter escaped. */
export function url(parts: string[], query: Query = {}): string {
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const pairs = given.map(([key, value]) => `${key}=${encodeURIComponent(value as string)}`);
  return `/api/v1/${parts.map(encodeURIComponent).join("/")}${pairs.length ? "?" + pairs.join("&") : ""}`;
}

export const within = (cluster: Cluster, parts: string[], query?: Query): string =>
  url(["clusters", cluster.name, ...parts], query);

export async function send(
  method: string,
  path: string,
  body?: object | string,
  signal?: AbortSignal,
): Promise<Response> {
  const raw = body === undefined || typeof body === "string" || body instanceof Blob;
  const response = await fetch(path, { method, signal, body: raw ? body : JSON.stringify(body) }).catch(() => {
    throw unreachable();
  });
  if (!response.ok) throw refusal(response.status, await response.text());
  return response;
}

export async function call<T>(method: string, path: string, body?: object | string, signal?: AbortSignal): Promise<T> {
  return (await (await send(method, path, body, signal)).json()) as T;
}

export const get = <T>(path: string, signal?: AbortSignal): Promise<T> => call<T>("GET", path, undefined, signal);

/** Unlike fetch, this reports progress. The file is read from the disk as it is sent. */
export function upload(
  path: string,
  file: Blob,
  progress: (bytes: number) => void,
  signal: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    request.open("PUT", path);
    request.upload.onprogress = (event) => progress(event.loaded);
    request.onload = () => (request.status === 200 ? resolve() : reject(refusal(request.status, request.responseText)));
    request.onerror = () =>
      reject(new Failure("the upload broke off", "Check that you may write there, and that the disk has room."));
    request.onabort = () => reject(new Failure("the upload was stopped"));
    signal.onabort = () => request.abort();
    request.send(file);
  });
}
