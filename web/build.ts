// Builds the app and the API's description into build/web. A file that has not changed is left alone, so that the
// program is not compiled again.
import { build, type Plugin } from "esbuild";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { declarations, openapi } from "./describe.ts";

const folder = "../build/web";

function put(name: string, text: string): void {
  const path = `${folder}/${name}`;
  if (!existsSync(path) || readFileSync(path, "utf8") !== text) writeFileSync(path, text);
}

mkdirSync(folder, { recursive: true });
put("openapi.json", JSON.stringify(openapi()));
put("openapi.d.ts", declarations());
for (const name of ["index.html", "icon.svg"]) put(name, readFileSync(`src/${name}`, "utf8"));

// The terminal is most of the weight, and is fetched only when one is opened.
const terminalApart: Plugin = {
  name: "terminal-apart",
  setup: (hooks) => hooks.onResolve({ filter: /^\.\.\/xterm\.js$/ }, () => ({ path: "/xterm.js", external: true })),
};
const { outputFiles } = await build({
  entryPoints: { app: "src/app.tsx", xterm: "src/xterm.ts" },
  plugins: [terminalApart],
  bundle: true,
  minify: true,
  format: "esm",
  target: "es2022",
  outdir: folder,
  write: false,
});
for (const file of outputFiles) put(basename(file.path), file.text);
