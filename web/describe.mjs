// Expands src/openapi/openapi.yaml, whose first lines say how, into OpenAPI 3.1.
import { readFileSync } from "node:fs";
import { parse } from "yaml";

const plain = ["string", "integer", "number", "boolean"];
const limits = { K: 1 << 10, M: 1 << 20 };

const mapValues = (object, change) =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, change(value)]));
const bare = (name) => name.replace(/\?$/, "");

function schema(type) {
  if (Array.isArray(type)) return { type: "array", items: schema(type[0]) };
  if (typeof type === "string") {
    if (type.endsWith("?")) return { oneOf: [schema(bare(type)), { type: "null" }] };
    if (type.includes("|")) return { type: "string", enum: type.split("|") };
    return plain.includes(type) ? { type } : { $ref: `#/components/schemas/${type}` };
  }
  if ("*" in type) return { type: "object", additionalProperties: schema(type["*"]) };
  return {
    type: "object",
    properties: Object.fromEntries(Object.entries(type).map(([key, value]) => [bare(key), schema(value)])),
    required: Object.keys(type).filter((key) => key === bare(key)),
    additionalProperties: false,
  };
}

const content = (type) =>
  type === "bytes"
    ? { "*/*": { schema: { type: "string", format: "binary" } } }
    : { "application/json": { schema: schema(type) } };

function operation(path, { id, access, gateway, summary, query = {}, body, limit = "64K", status = 200, reply }) {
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
    "x-body-limit": limit === "none" ? null : parseInt(limit) * limits[limit.at(-1)],
    security: access === "anyone" ? [] : undefined,
    parameters: [...inPath, ...inQuery],
    requestBody: body && { required: true, content: content(body) },
    responses: {
      [status]: { description: "Done", content: reply && content(reply) },
      default: { description: "Refused, or failed", content: content("Error") },
    },
  };
}

export function describe() {
  const source = parse(readFileSync(new URL("../src/openapi/openapi.yaml", import.meta.url), "utf8"));
  const paths = {};
  for (const [route, details] of Object.entries(source.operations)) {
    const [method, path] = route.split(" ");
    (paths[path] ??= {})[method.toLowerCase()] = operation(path, details);
  }
  return {
    openapi: "3.1.0",
    info: { title: "muster", version: "1", description: source.about.trim() },
    security: [{ token: [] }],
    paths,
    components: {
      securitySchemes: { token: { type: "http", scheme: "bearer" } },
      schemas: mapValues(source.schemas, schema),
    },
  };
}
