// What bench/web.py hands over, and how figures go back to it.
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { request, type IncomingMessage } from "node:http";
import { buffer } from "node:stream/consumers";
import { inflateSync } from "node:zlib";

export const given = JSON.parse(readFileSync(0, "utf8")) as {
  url: string;
  link: string;
  tokens: string[];
  picture: string;
};

export function report(what: string, value: number, unit: string, at_most?: number): void {
  console.log(JSON.stringify({ what, value, unit, at_most }));
}

export function percentile(values: number[], share: number): number {
  if (values.length === 0) throw new Error("nothing was measured");
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1] ?? NaN;
}

export const cluster = `${given.url}/api/v1/clusters/bench`;

/** Not by `fetch`, which would take more of the cores than the server does. */
export async function ask<T>(token: string | undefined, method: string, path: string, body?: string): Promise<T> {
  const headers = { authorization: `Bearer ${token}`, "accept-encoding": "deflate" };
  const sent = request(`${cluster}/${path}`, { method, headers }).end(body);
  const [response] = (await once(sent, "response")) as [IncomingMessage];
  const bytes = await buffer(response);
  const reply = String(response.headers["content-encoding"] ? inflateSync(bytes) : bytes);
  if (!response.statusCode || response.statusCode >= 300) throw new Error(`${method} ${path}: ${reply}`);
  return JSON.parse(reply) as T;
}
