// Expands src/openapi/openapi.yaml, whose first lines say how, into OpenAPI 3.1 and into the app's types.
import { readFileSync } from "node:fs";
import { parse } from "yaml";

type Type = string | [Type] | { [key: string]: Type };

interface Operation {
  id: string;
  access: string;
  gateway?: boolean;
  summary: string;
  query?: Record<string, Type>;
  body?: Type;
  limit?: string;
  status?: number;
  reply?: Type;
}

const source = parse(readFileSync(`${import.meta.dirname}/../src/openapi/openapi.yaml`, "utf8")) as {
  about: string;
  operations: Record<string, Operation>;
  schemas: Record<string, Type>;
};

const plain = ["string", "integer", "number", "boolean"];
const bare = (name: string): string => name.replace(/\?$/, "");

function schema(type: Type): object {
  if (Array.isArray(type)) return { type: "array", items: schema(type[0]) };
  if (typeof type === "string") {
    if (type.endsWith("?")) return { oneOf: [schema(bare(type)), { type: "null" }] };
    if (type.includes("|")) return { type: "string", enum: type.split("|") };
    return plain.includes(type) ? { type } : { $ref: `#/components/schemas/${type}` };
  }
  if (type["*"]) return { type: "object", additionalProperties: schema(type["*"]) };
  return {
    type: "object",
    properties: Object.fromEntries(Object.entries(type).map(([key, value]) => [bare(key), schema(value)])),
    required: Object.keys(type).filter((key) => key === bare(key)),
    additionalProperties: false,
  };
}

const content = (type: Type): object =>
  type === "bytes"
    ? { "*/*": { schema: { type: "string", format: "binary" } } }
    : { "application/json": { schema: schema(type) } };

function operation(
  path: string,
  { id, access, gateway, summary, query = {}, body, limit = "64K", status = 200, reply }: Operation,
): object {
  const inPath = [...path.matchAll(/{(\w+)}/g)].map(([, name]) => ({
    name,
    in: "path",
    required: true,
    schema: schema("string"),
  }));
  const inQuery = Object.entries(query).map(([name, type]) => ({
    name: bare(name),
    in: "query",
    required: name === bare(name),
    schema: schema(type),
  }));
  return {
    operationId: id,
    summary,
    "x-access": access,
    "x-answered-by": path.includes("{cluster}") && !gateway ? "controller" : "gateway",
    "x-body-limit": limit === "none" ? null : parseInt(limit) << (limit.endsWith("M") ? 20 : 10),
    security: access === "anyone" ? [] : undefined,
    parameters: [...inPath, ...inQuery],
    requestBody: body && { required: true, content: content(body) },
    responses: {
      [status]: { description: "Done", content: reply && content(reply) },
      default: { description: "Refused, or failed", content: content("Error") },
    },
  };
}

export function openapi(): object {
  const paths: Record<string, Record<string, object>> = {};
  for (const [route, details] of Object.entries(source.operations)) {
    const [method = "", path = ""] = route.split(" ");
    (paths[path] ??= {})[method.toLowerCase()] = operation(path, details);
  }
  return {
    openapi: "3.1.0",
    info: { title: "muster", version: "1", description: source.about.trim() },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: Object.fromEntries(Object.entries(source.schemas).map(([name, type]) => [name, schema(type)])),
    },
  };
}

function typescript(type: Type): string {
  if (Array.isArray(type)) return `(${typescript(type[0])})[]`;
  if (typeof type === "string") {
    if (type.endsWith("?")) return `${typescript(bare(type))} | null`;
    if (type.includes("|")) return `"${type.replaceAll("|", '" | "')}"`;
    return plain.includes(type) ? type.replace("integer", "number") : `Schemas["${type}"]`;
  }
  if (type["*"]) return `Record<string, ${typescript(type["*"])}>`;
  return `{ ${Object.entries(type)
    .map(([key, value]) => `${key}: ${typescript(value)}`)
    .join("; ")} }`;
}

export function declarations(): string {
  const replies = Object.values(source.operations).flatMap(({ id, reply }) =>
    reply && reply !== "bytes" ? [[id, reply] as const] : [],
  );
  return `export interface Schemas ${typescript(source.schemas)}\nexport interface Replies ${typescript(Object.fromEntries(replies))}\n`;
}
