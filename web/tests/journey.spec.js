import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { hasManyIds, test } from "./rig.js";

async function signInAtProvider(person, login) {
  await person.press("Continue with Campus");
  await person.fill(person.page.locator("[name=login]"), login);
  await person.fill(person.page.locator("[name=password]"), "any");
  await person.press("Sign-in");
  await person.press("Continue");
}

test("from the wizard, through a member's job and terminal, to nothing", async ({ app, issuer, arrive }) => {
  test.skip(!hasManyIds, "only root's clusters have several people");
  const pi = await arrive(app.link);
  await pi.sees("No clusters yet");
  await pi.review("clusters-empty");
  await pi.press("New cluster");
  await pi.sees("Quick Start");
  await pi.review("wizard");
  await pi.press(/^Teaching/);
  await pi.sees("Free");
  await pi.review("wizard-template");
  const saved = pi.page.waitForEvent("download");
  await pi.press("Download the cluster file");
  const file = readFileSync(await (await saved).path(), "utf8");
  expect(app.muster(["plan", "-f", "-"], file).name).toBe("class");
  await pi.press("Create cluster");
  await pi.seesState("Running");
  await expect(pi.page.locator("[data-part=login-1]")).toContainText(/Running.*Memory\d+%/);
  await pi.review("overview-empty");

  await pi.press("Edit");
  await pi.fill(
    "The cluster file's text",
    `${file}web:\n  sign_in:\n    campus: {label: Campus, issuer: "${issuer}", client_id: lab, client_secret: hush}\n`,
  );
  await pi.sees("Change web:");
  await pi.review("edit");
  await pi.press("Apply changes");
  await pi.sees("Nodes over time");
  await pi.seesState("Running");
  await pi.press("People");
  await pi.press("Add a person");
  await pi.fill("User name", "ada");
  await pi.review("people-add");
  await pi.press("Add and invite");
  const link = await pi.page.getByLabel("Invitation link").inputValue();
  await pi.review("people-link");
  await pi.press("Close");

  const stranger = await arrive(app.url);
  await signInAtProvider(stranger, "eve");
  await stranger.sees("That account has not been invited");
  await stranger.review("sign-in-failing");
  const ada = await arrive(link);
  await ada.sees("Welcome to class");
  await ada.review("invitation");
  await signInAtProvider(ada, "ada-at-campus");
  await ada.seesState("Running");
  await expect(ada.control("People").or(ada.control("Pause"))).toHaveCount(0);

  await ada.press("Files");
  await ada.sees("This folder is empty");
  await ada.review("files-empty");
  await ada.pick(
    "Upload",
    "hello.sh",
    '#!/bin/bash\r\n#PBS -l nodes=2\r\n#PBS -j oe\r\necho "hello from $USER"\r\nuntil [ -e go ]; do sleep 0.1; done; echo goodbye\r\n',
  );
  await ada.press("Run hello.sh");
  await expect(ada.page.getByRole("textbox", { name: "Script" })).toHaveValue(/hello from/);
  await ada.review("submit");
  await ada.press("Submit");
  await ada.sees("hello from ada");
  await ada.review("job-running");
  await pi.press("Overview");
  await expect(pi.page.locator("[data-part=small-2]")).toContainText(/Busy.*It is running a job/);

  await ada.press("Terminal");
  await ada.sees("ada@login-1");
  await ada.page.keyboard.type("touch go; echo $((6 * 7))-$USER; sleep 600\n");
  await ada.sees("42-ada");
  if (ada.way === "phone") await ada.press("Ctrl");
  await ada.page.keyboard.press(ada.way === "phone" ? "c" : "Control+c");
  await ada.page.keyboard.type("echo status=$?\n");
  await ada.sees("status=130");
  await ada.review("terminal");
  await ada.press("Jobs");
  await ada.sees("Completed");
  await ada.press("hello.sh");
  await ada.sees("goodbye");
  await ada.press("Terminal");
  await ada.sees("status=130");
  await ada.page.goBack();

  await pi.press("Pause");
  await pi.press("Pause cluster");
  await pi.seesState("Paused");
  await pi.review("overview-paused");
  await ada.seesState("Paused");
  await ada.press("Resume");
  await ada.sees("goodbye");
  await pi.seesState("Running");

  await pi.deleteCluster("class");
  await pi.review("gone");
  await expect(ada.page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  expect(app.muster(["ls"])).toEqual([]);
});
