import type { ComponentChildren, JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { asFailure, call, url, type Failure, type Schemas } from "../api";
import { capital, dollars, save } from "../format";
import { useAction, useSettled } from "../hooks";
import { Card, Notice, Problem, Waiting } from "../parts";

type Plan = Schemas["Plan"];

function Figures({ plan }: { plan: Plan }): JSX.Element {
  const { price } = plan;
  if (plan.provider === "local") {
    return (
      <div>
        <p class="figure">Free</p>
        <p class="muted">
          It runs on this computer. In a cloud, with every node running, it would cost{" "}
          {dollars(price.rehearsed_max_usd_per_hour ?? 0)} an hour.
        </p>
      </div>
    );
  }
  return (
    <>
      <div>
        <p class="figure">
          {dollars(price.standing_usd_per_hour)} <small>an hour without jobs</small>
        </p>
        <p class="muted">
          That is {dollars(price.standing_usd_per_hour * 730)} a month. With every node running, at most{" "}
          {dollars(price.max_usd_per_hour)} an hour.
        </p>
      </div>
      {price.budget_usd !== null && (
        <p>
          It pauses itself before it has cost <strong>{dollars(price.budget_usd)}</strong>.
        </p>
      )}
      <details>
        <summary>What the price is made of</summary>
        <dl>
          {price.items.map((item) => (
            <div>
              <dt>{capital(item.what)}</dt>
              <dd>{dollars(item.usd_per_hour)}</dd>
            </div>
          ))}
        </dl>
      </details>
    </>
  );
}

interface Props {
  file: string;
  action: string;
  onAccept: () => Promise<void>;
  children?: ComponentChildren;
}

/** What a cluster file costs, as it is typed. It can be accepted only once that is shown. */
export function Price({ file, action, onAccept, children }: Props): JSX.Element {
  const settled = useSettled(file, 350);
  const [answer, setAnswer] = useState<{ file: string; plan?: Plan; failure?: Failure }>();
  const accepting = useAction();
  useEffect(() => {
    const stop = new AbortController();
    call<Plan>("POST", url(["plan"]), { file: settled }, stop.signal).then(
      (plan) => setAnswer({ file: settled, plan }),
      (error) => stop.signal.aborted || setAnswer({ file: settled, failure: asFailure(error) }),
    );
    return () => stop.abort();
  }, [settled]);
  const current = answer?.file === file;
  const checks = answer?.plan?.checks.filter((check) => check.level !== "ok") ?? [];
  const ready = current && !!answer.plan && checks.every((check) => check.level !== "error");
  return (
    <Card title="Price">
      <div class={`stack ${current ? "" : "stale"}`} aria-live="polite">
        {!answer && <Waiting>Working it out</Waiting>}
        {answer?.plan && <Figures plan={answer.plan} />}
        {answer?.plan && action !== "Create cluster" && (
          <ul class="plain">
            {answer.plan.changes.map((change) => (
              <li>
                <strong>
                  {capital(change.action)} {change.subject}:
                </strong>{" "}
                {change.detail}
              </li>
            ))}
            {answer.plan.changes.length === 0 && <li class="muted">Nothing would change.</li>}
          </ul>
        )}
        {checks.map((check) => (
          <Notice tone={check.level === "error" ? "bad" : "wait"} message={check.message} remedy={check.remedy} />
        ))}
        <Problem failure={answer?.failure} />
      </div>
      {children}
      <Problem failure={accepting.failure} />
      <button
        class="primary"
        aria-disabled={!ready}
        aria-busy={accepting.busy}
        onClick={() => ready && accepting.run(onAccept)}
      >
        {action}
      </button>
      <button onClick={() => save("muster.yaml", file)}>Download the cluster file</button>
    </Card>
  );
}
