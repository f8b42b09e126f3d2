// tests/e2e/test_notebook.py runs this, with the link that `muster notebook` has printed.
import { expect } from "@playwright/test";
import { test } from "./rig.js";

test("a cell runs on a cold node, by a link and by a click", async ({ arrive }) => {
  const pi = await arrive(process.env.LINK);
  const app = new URL(process.env.LINK).origin;
  await pi.sees("JupyterLab opens here");
  await pi.review("notebook-starting");
  const launcher = pi.page.locator(".jp-LauncherCard[data-category=Notebook]").first();
  await launcher.click({ timeout: 400_000 });
  await pi.sees(/\| Idle/);
  await pi.page.locator(".jp-Notebook .cm-content").fill("import os; os.uname()[1], os.getenv('SLURM_CPUS_ON_NODE')");
  await pi.page.keyboard.press("Shift+Enter");
  await expect(pi.page.locator(".jp-OutputArea-output")).toHaveText("('small-1', '2')");

  // Leaving would ask about the unsaved notebook.
  const unsaved = pi.page;
  pi.page = await unsaved.context().newPage();
  await unsaved.close();
  await pi.page.goto(`${app}/#/clusters/lab/notebooks`);
  await pi.sees("Open job 1");
  await pi.review("notebooks");
  await pi.press("Stop job 1");
  await pi.press("Yes, stop it");
  await expect(pi.control("Open job 1")).toHaveCount(0);
  await pi.press("Start JupyterLab");
  await expect(pi.page).toHaveURL(/\/notebook\/lab\/2\/lab/, { timeout: 120_000 });
  await expect(pi.page.locator("#jp-top-panel")).toBeVisible();
});
