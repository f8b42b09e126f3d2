// tests/aws/test_lab.py runs this, with the link to a `muster web` that has credentials for the AWS stand-in.
import { expect } from "@playwright/test";
import { test } from "./rig.js";

test("the wizard prices every template on AWS, and makes a cluster there", async ({ arrive }) => {
  const pi = await arrive(process.env.LINK);
  for (const template of ["teaching", "throughput", "mpi", "gpu", "advanced"]) {
    await pi.page.evaluate((place) => (location.hash = place), `#/new/${template}`);
    await expect(pi.page.getByLabel("Where it runs")).toHaveValue("local");
    await pi.page.getByLabel("Where it runs").selectOption("aws");
    await pi.sees("It pauses itself before it has cost $100.00");
    await expect(pi.control("Create cluster")).toBeEnabled();
    await pi.review(`cloud-wizard-${template}`);
  }
  await pi.press("Add a kind of node");
  await pi.fill("Or a model", "c7i.larg");
  await pi.sees("c7i.large");
  await pi.review("cloud-wizard-failing");
  await pi.fill("Model", "c7i.large");
  await pi.fill("Room for files, GB", "8");
  await pi.press("Edit as text");
  const text = pi.page.getByLabel("The cluster file's text");
  await text.fill(`${await text.inputValue()}image: preinstalled-12\n`);
  await pi.press("Create cluster");
  await pi.seesState("Creating");
  await pi.review("cloud-creating");
  await expect(pi.page.getByTestId("state")).toHaveText("Running", { timeout: 300_000 });
  await pi.sees("Nodes over time");
  await pi.review("cloud-overview");
  await pi.press("Pause");
  await pi.press("Pause cluster");
  await pi.seesState("Paused");
  await pi.sees(/Its files are kept, for \$[\d.]+ a month/);
  await pi.review("cloud-paused");
  await pi.deleteCluster("lab");
});
