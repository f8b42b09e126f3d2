// A real `muster web`, a real OpenID provider, and people who use them by mouse, by touch or by keyboard.
import { test as base, expect } from "@playwright/test";
import axe from "axe-core";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { resolve } from "node:path";
import { createInterface } from "node:readline";
import Provider from "oidc-provider";

if (!process.env.MUSTER_ISOLATED) throw new Error("run the tests through scripts/isolated.sh, as `make test` does");

export async function startApp() {
  const home = mkdtempSync(`${tmpdir()}/muster-`);
  const program = process.env.MUSTER ?? resolve("../build/muster");
  const options = { cwd: home, env: { PATH: "/usr/bin:/bin", HOME: home, MUSTER_HOME: `${home}/state` } };
  const server = spawn(program, ["web", "--json", "--listen", "0"], {
    ...options,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const [line] = await once(createInterface(server.stdout), "line");
  const muster = (words, input) =>
    JSON.parse(execFileSync(program, ["--json", "--yes", ...words], { ...options, input, stdio: "pipe" }));
  const stop = () => {
    server.kill();
    for (const { name } of muster(["ls"])) muster(["down", "-c", name, "--delete-data"]);
    rmSync(home, { recursive: true });
  };
  return { ...JSON.parse(line), home, server, muster, stop };
}

class Person {
  constructor(page, way) {
    Object.assign(this, { page, way, faults: [] });
    page.on("pageerror", (error) => this.faults.push(error.message));
    page.on("dialog", (dialog) => this.faults.push(`an alert: ${dialog.message()}`));
    page.on(
      "console",
      (message) => message.text().includes("Content Security Policy") && this.faults.push(message.text()),
    );
  }

  /** A link or a button, in the dialog if one is open. */
  control(name) {
    const within = this.page.locator("dialog[open], body:not(:has(dialog[open]))");
    const named = { name, exact: typeof name === "string" };
    return within.getByRole("button", named).or(within.getByRole("link", named)).first();
  }

  async reach(target) {
    await expect(target).toBeVisible();
    if (await this.page.locator(".xterm-helper-textarea:focus").count()) await this.page.keyboard.press("Shift+Tab");
    for (let presses = 0; !(await target.evaluate((element) => element === document.activeElement)); presses++) {
      expect(presses, "Tab must reach it").toBeLessThan(80);
      const before = await target.evaluate(
        (element) => element.compareDocumentPosition(document.activeElement) === Node.DOCUMENT_POSITION_FOLLOWING,
      );
      await this.page.keyboard.press(before ? "Shift+Tab" : "Tab");
    }
  }

  async press(name, key = "Enter") {
    const target = typeof name === "string" || name instanceof RegExp ? this.control(name) : name;
    await expect(target).toBeEnabled();
    if (this.way !== "keyboard") return this.way === "phone" ? target.tap() : target.click();
    await this.reach(target);
    await this.page.keyboard.press(key);
  }

  async fill(label, text) {
    const field = typeof label === "string" ? this.page.getByRole("textbox", { name: label, exact: true }) : label;
    if (this.way !== "keyboard") return field.fill(text);
    await this.reach(field);
    await this.page.keyboard.press("Control+a");
    await this.page.keyboard.insertText(text);
  }

  async pick(button, name, text) {
    const chooser = this.page.waitForEvent("filechooser");
    await this.press(button);
    await (await chooser).setFiles({ name, mimeType: "text/plain", buffer: Buffer.from(text) });
  }

  async deleteCluster(name) {
    await this.press("Delete");
    await this.press(this.page.getByRole("checkbox"), "Space");
    await this.fill(`Type ${name} to confirm`, name);
    await this.review("delete");
    await this.press("Delete cluster and files");
    await this.sees("This cluster is gone");
  }

  sees(text) {
    return expect(this.page.getByText(text).filter({ visible: true }).first()).toBeVisible();
  }

  seesState(state) {
    return expect(this.page.getByTestId("state")).toHaveText(state);
  }

  /** Checks that the page fits and is accessible, in light and dark, and keeps pictures of it if SCREENSHOTS is set. */
  async review(name) {
    if (this.way === "keyboard") return;
    const { page } = this;
    expect(await page.evaluate(() => document.documentElement.scrollWidth), name).toBeLessThanOrEqual(
      page.viewportSize().width,
    );
    for (const colorScheme of process.env.SCREENSHOTS ? ["dark", "light"] : [this.way === "phone" ? "dark" : "light"]) {
      await page.emulateMedia({ colorScheme });
      if (process.env.SCREENSHOTS)
        await page.screenshot({
          path: `${process.env.SCREENSHOTS}/${this.way}-${colorScheme}-${name}.png`,
          fullPage: !(await page.locator("dialog[open]").count()),
        });
      if (!(await page.evaluate("'axe' in window"))) await page.evaluate(axe.source);
      const { violations } = await page.evaluate(() =>
        window.axe.run(
          { exclude: [".xterm", ".stale"] },
          { runOnly: ["wcag2a", "wcag2aa"], resultTypes: ["violations"] },
        ),
      );
      expect
        .soft(
          violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)),
          name,
        )
        .toEqual([]);
    }
  }
}

export const test = base.extend({
  // eslint-disable-next-line no-empty-pattern
  app: async ({}, use) => {
    const app = await startApp();
    await use(app);
    app.stop();
  },
  issuer: async ({ app }, use) => {
    const server = createServer().listen(0, "127.0.0.1");
    await once(server, "listening");
    // Another site than the app's, as a real one is.
    const issuer = `http://localhost:${server.address().port}`;
    const clients = [{ client_id: "lab", client_secret: "hush", redirect_uris: [`${app.url}/auth/callback`] }];
    server.on(
      "request",
      new Provider(issuer, { clients, pkce: { required: () => true }, cookies: { keys: ["test"] } }).callback(),
    );
    await use(issuer);
    server.close().closeAllConnections();
  },
  arrive: async ({ browser }, use, { project }) => {
    const people = [];
    await use(async (url) => {
      const person = new Person(await (await browser.newContext(project.use)).newPage(), project.name);
      people.push(person);
      await person.page.goto(url);
      return person;
    });
    for (const { page } of people) await page.context().close();
    expect(people.flatMap(({ faults }) => faults)).toEqual([]);
  },
});

export const hasManyIds = process.getuid() === 0;
