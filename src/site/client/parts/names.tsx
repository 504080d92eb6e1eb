import type { Units } from "../../../analysis/dataset.ts";
import { entryOf } from "../../../analysis/dataset.ts";
import { SELF_REPORTED } from "../../../catalog/agent/self-reported.ts";
import { points, words } from "../format.ts";
import { type Site, type Unit, useSite } from "../site.ts";

/** What a reader must know about a model or harness before trusting its score. */
export function labelsOf({ dataset, oracles }: Site, kind: "model" | "harness", name: string): string[] {
  if (kind === "harness") return oracles.includes(name) ? ["given the solution"] : [];
  return dataset.entries.model.some((model) => model.name === name && model.scripted) ? ["scripted"] : [];
}

/** For places that take only text. */
export function pairText(site: Site, model: string, harness: string): string {
  const text = (kind: "model" | "harness", name: string) =>
    [name, ...labelsOf(site, kind, name).map((label) => `(${label})`)].join(" ");
  return `${text("model", model)} × ${text("harness", harness)}`;
}

export function Name({ kind, name }: { kind: "model" | "harness"; name: string }) {
  return (
    <span class="name">
      {name}
      {labelsOf(useSite(), kind, name).map((label) => (
        <>
          {" "}
          <span class="badge">{label}</span>
        </>
      ))}
    </span>
  );
}

export function Pair({ model, harness }: { model: string; harness: string }) {
  return (
    <>
      <Name kind="model" name={model} /> <span class="faint">×</span> <Name kind="harness" name={harness} />
    </>
  );
}

/** Goes on every page that shows a score of these units, since a mean may hide whose scores it holds. */
export function Caveats({ units }: { units: Units }) {
  const { dataset } = useSite();
  const models = [...new Set(units.map((unit) => entryOf(dataset, "model", unit)))];
  return (
    <>
      {models.some(({ scripted }) => scripted) && (
        <p class="caveat">
          <span class="badge">scripted</span> A scripted model replays each task's solution, with mistakes at a set
          rate. Its scores say nothing about a real model.
        </p>
      )}
      {models.some(({ name }) => name === SELF_REPORTED) && (
        <p class="caveat">
          <span class="badge">self-reported</span> An outside service used a model of its own, and its tool calls were
          not observed.
        </p>
      )}
    </>
  );
}

export function Outcome({ unit }: { unit: Unit }) {
  const { status, cause } = unit;
  if (status === "pending") return <span class="outcome pending">Pending</span>;
  if (status === "error") return <span class="outcome error">Error: {cause?.name}</span>;
  return <span class={`outcome ${cause ? "failed" : "passed"}`}>{cause ? words(cause.name) : "Passed"}</span>;
}

export function outcomeText(unit: Unit): string {
  return unit.status === "scored" ? points(unit.value("score")) : unit.status;
}
