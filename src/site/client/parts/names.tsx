import { SELF_REPORTED } from "../../../catalog/harnesses/agent/self-reported.ts";
import type { Tags } from "../../../catalog/yaml/fields.ts";
import { points, words } from "../format.ts";
import { type ShownUnit, type Site, useSite } from "../site.ts";

/** What a reader must know about a model or harness before trusting its score. */
function labelsOf({ scripted, oracles }: Site, kind: "model" | "harness", name: string): string[] {
  if (kind === "harness") return oracles.includes(name) ? ["given the solution"] : [];
  return scripted.includes(name) ? ["scripted"] : [];
}

/** For places that take only text. */
export function pairText(site: Site, model: string, harness: string): string {
  const text = (kind: "model" | "harness", name: string) =>
    [name, ...labelsOf(site, kind, name).map((label) => `(${label})`)].join(" ");
  return `${text("model", model)} × ${text("harness", harness)}`;
}

export function Name({ kind, name }: { kind: "model" | "harness"; name: string }) {
  const site = useSite();
  if (name === SELF_REPORTED) return <span class="badge">self-reported</span>;
  return (
    <span>
      {name}
      {labelsOf(site, kind, name).map((label) => (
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
      <Name kind="model" name={model} /> <span class="faint">×</span>&nbsp;
      <Name kind="harness" name={harness} />
    </>
  );
}

export function Outcome({ unit }: { unit: ShownUnit }) {
  const { status, cause, failure } = unit;
  if (status === "pending")
    return <span class="outcome pending">Pending{cause && `: ${cause.replaceAll("_", " ")}`}</span>;
  if (status === "error") return <span class="outcome error">Error: {cause}</span>;
  if (unit.value("passed")) return <span class="outcome passed">Passed</span>;
  return <span class="outcome failed">{words(failure ?? "failed")}</span>;
}

export function outcomeText(unit: ShownUnit): string {
  return unit.status === "scored" ? points(unit.value("score")) : unit.status;
}

export function TagList({ tags, withKeys }: { tags: Tags; withKeys?: boolean }) {
  return (
    <ul class="tags">
      {Object.entries(tags).map(([key, values]) => (
        <li key={key} title={key}>
          {withKeys && <span class="faint">{key} </span>}
          {values.join(", ")}
        </li>
      ))}
    </ul>
  );
}
