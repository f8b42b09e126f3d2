// What bench/web.py hands over, and how figures go back to it.
import { readFileSync } from "node:fs";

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

export async function ask<T>(token: string | undefined, method: string, path: string, body?: string): Promise<T> {
  const response = await fetch(`${cluster}/${path}`, { method, body, headers: { authorization: `Bearer ${token}` } });
  if (!response.ok) throw new Error(`${method} ${path}: ${await response.text()}`);
  return (await response.json()) as T;
}
