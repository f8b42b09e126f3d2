import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { hasManyIds, test } from "./rig.js";

const markup = "<img src=x onerror=alert(1)>";

test("the wizard prices every template, and says what is wrong", async ({ app, arrive }) => {
  const pi = await arrive(app.link);
  for (const template of ["throughput", "mpi", "gpu"]) {
    await pi.page.goto(`${app.url}/#/new/${template}`);
    await expect(pi.control("Create cluster")).toBeEnabled();
  }
  await pi.page.goto(`${app.url}/#/new/advanced`);
  await pi.press("Add a kind of node");
  await pi.fill("At most", "1");
  await pi.sees("it would cost $0.15 an hour");
  await pi.fill("At most", "10");
  await pi.sees("it would cost $1.53 an hour");
  await pi.review("wizard-advanced");
  await pi.fill("Name", "My Lab\nlogin: 9");
  await pi.sees("cannot be a name");
  await expect(pi.control("Create cluster")).toBeDisabled();
  await pi.fill("Name", "lab");
  await pi.page.getByLabel("Where it runs").selectOption("aws");
  await pi.sees(/no AWS credentials/i);
  await pi.review("wizard-failing");

  await pi.press("Edit as text");
  await pi.fill("The cluster file's text", "name: broken\nboot_delay: 2s\ngroups: {a: {min: 1, setup: 'exit 7'}}");
  await pi.press("Create cluster");
  await pi.seesState("Creating");
  await expect(pi.page.locator("[data-part=a-1]")).toContainText("Starting");
  await pi.review("overview-creating");
  await pi.sees("set-up failed with status 7");
  await pi.seesState("Running");
  await pi.review("overview-failing");
  await pi.press("muster");
  await pi.sees("This computer");
  await pi.review("clusters");
  app.server.kill();
  await pi.sees("The server cannot be reached");
  await pi.review("unreachable");
});

test("jobs, files and people, whose text stays text", async ({ app, arrive }) => {
  test.skip(!hasManyIds, "only root's clusters have several people");
  app.muster(
    ["up", "-f", "-"],
    "name: lab\nidle: 10m\nbudget: 20\ngroups: {small: {max: 40}, big: {cpus: 8, max: 4, features: [big]}}",
  );
  const pi = await arrive(app.link);
  await pi.press(/^lab/);
  await pi.press("Jobs");
  await pi.sees("No jobs yet");
  await pi.review("jobs-empty");
  await pi.press("Submit a job");
  await pi.fill("Nodes", "99");
  await pi.press("Submit");
  await expect(pi.page.getByRole("alert")).toBeVisible();
  await pi.review("submit-failing");
  await pi.fill("Nodes", "");
  await pi.fill("Name", markup);
  await pi.fill("Script", `echo '<script>alert(2)</script>'; printf '\\e[31m10%%\\r100%%\\n'; exit 3`);
  await pi.press("Submit");
  await expect(pi.page.locator(".output")).toHaveText("<script>alert(2)</script>\n100%");
  await pi.sees(/status 3/);
  await pi.sees(`Job 1: ${markup}`.replace("1", String(app.muster(["jobs"])[0].id)));
  await pi.review("job-failing");

  const submit = (options, script) => app.muster(["submit", "-", `--sbatch=${options}`], script).id;
  submit("-J survey -p small -N 26", "sleep 600");
  submit("-J fit -p big", "sleep 600");
  submit("-J later --hold", "true");
  await pi.press("Jobs");
  await pi.sees(markup);
  await expect(pi.page.getByRole("row", { name: /survey/ })).toContainText("Running");
  await pi.review("jobs");
  // As in the first moments after a resume.
  const unready = { status: 503, json: { error: "the queue cannot be read", remedy: "" } };
  await pi.page.route(/\/jobs\/\d+$/, (route) => route.fulfill(unready), { times: 1 });
  await pi.press("later");
  await expect(pi.page.getByRole("heading", { name: /: later/ })).toBeVisible();
  await pi.sees(/held/);
  await pi.review("job-waiting");
  await pi.press("Cancel job");
  await pi.press("Yes, cancel it");
  await pi.sees("Cancelled");

  await pi.press("Overview");
  await pi.sees("26 busy");
  await pi.review("overview");
  await pi.page.getByRole("application").focus();
  for (const key of ["ArrowRight", "Enter"]) await pi.page.keyboard.press(key);
  await expect(pi.page.getByRole("dialog", { name: "small-2" })).toContainText(
    "It is still up because it is running a job",
  );
  await pi.review("node");
  await pi.press("Open a terminal");
  await pi.sees("researcher@small-2");
  await pi.page.keyboard.type("exit\n");
  await pi.sees("The session has ended");
  await pi.review("terminal-ended");
  await pi.press("Cost");
  await pi.sees("survey");
  await pi.review("cost");

  await pi.press("Files");
  await pi.press("New folder");
  await pi.fill("Name", "runs #1?");
  await pi.press("Make folder");
  await pi.sees("runs #1?");
  await pi.pick("Upload", `${markup}.html`, "first");
  await expect(pi.control(`${markup}.html`)).toBeVisible();
  await pi.pick("Upload", `${markup}.html`, markup);
  await pi.press("Replace");
  await expect(pi.page.locator("td", { hasText: "28 B" })).toBeAttached();
  await pi.review("files");
  const saved = pi.page.waitForEvent("download");
  await pi.press(`${markup}.html`);
  expect(readFileSync(await (await saved).path(), "utf8")).toBe(markup);
  await pi.press(`Rename ${markup}.html`);
  await pi.fill("New name", "runs #1?/page");
  await pi.press("Rename");
  await pi.press("runs #1?");
  await pi.press("Delete page");
  await pi.press("Delete for good");
  await pi.sees("This folder is empty");

  await pi.press("People");
  await pi.sees("A project is a folder");
  await pi.review("people-empty");
  await pi.pick("Add a class list", "class.csv", "name,email\nAda,nope");
  await pi.sees("Line 2 of the list");
  await pi.pick("Add a class list", "class.csv", `name,email\n=1+1,ada@example.org\n${markup},bob@example.org\n`);
  const links = pi.page.waitForEvent("download");
  await pi.press("Download the links");
  const [, link] = readFileSync(await (await links).path(), "utf8").match(/"ada","'=1\+1","ada@example.org","(.*)"/);
  await pi.press("Close");
  await pi.press("New project");
  await pi.fill("Name", "optics");
  await pi.press(pi.page.getByLabel("=1+1 (ada)"));
  await pi.press("Make project");
  await pi.sees("/shared/optics");
  await pi.review("people");
  await pi.press("Log");
  await pi.sees("Added ada, bob");
  await pi.review("log");

  const ada = await arrive(link);
  for (const label of ["New password", "The same again"])
    await ada.fill(ada.page.getByLabel(label), "a few good words");
  await ada.press("Set password");
  await ada.press("Account");
  await ada.press("New token");
  await ada.fill("What it is for", "my notebook");
  await ada.press("Make token");
  await expect(ada.page.getByLabel("Your new token")).toHaveValue(/^muster_/);
  await ada.review("account");
  await ada.page.goto(`${app.url}/#/clusters/lab/files/home/bob`);
  await ada.sees("Permission denied");
  await ada.review("files-failing");
  await ada.press("Sign out");
  await ada.fill("User name", "ada");
  await ada.review("sign-in");
  await ada.fill(ada.page.getByLabel("Password"), "a few good words");
  await ada.press("Sign in");
  await ada.seesState("Running");
  await pi.press("People");
  await pi.press("Remove ada");
  await pi.press("Remove person");
  await expect(ada.page.getByRole("heading", { name: "Sign in" })).toBeVisible();
  await ada.page.goto(link);
  await ada.sees("This invitation has been used");
  await ada.review("invitation-failing");
});
