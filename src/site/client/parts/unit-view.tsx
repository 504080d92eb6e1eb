import { useRef } from "preact/hooks";
import { SHARED } from "../../../analysis/dataset.ts";
import { type Label, type LabelSource, MEANINGS, SOURCE_NAMES } from "../../../grade/attribution/labels.ts";
import type { ShownCheck, ShownWork, UnitDetail } from "../../data.ts";
import { amount, bytes, counted, dollars, duration, percent, points, words } from "../format.ts";
import { useData } from "../load.ts";
import { type ShownUnit, useSite } from "../site.ts";
import { UnitBadges } from "./caveats.tsx";
import { Outcome, Pair } from "./names.tsx";
import { Section } from "./section.tsx";
import { Fold, StoredText, Text } from "./text.tsx";
import { Trajectory } from "./trajectory.tsx";

const LEFT_OUT = {
  solution:
    "This unit ran the task's own solution, so its work is left out. A site built with --with-answers shows it.",
  gated: "This task's data is gated, so its prompt and the work on it are left out.",
  "scores-only": "This site holds only scores.",
  none: "The agent has not run.",
};

export function UnitView({ unit }: { unit: ShownUnit }) {
  const detail = useData<UnitDetail>(`units/${unit.position}`);
  const markedStep = useRef<HTMLLIElement>(null);
  const facts = {
    Score: points(unit.value("score")),
    Steps: amount(unit.value("steps")),
    Tokens: amount(unit.value("tokens")),
    Cost: dollars(unit.value("cost_usd")),
    Time: duration(unit.value("duration_ms")),
  };
  const work = typeof detail?.work === "object" ? detail.work : undefined;
  const step = detail?.failure?.step;
  return (
    <article aria-busy={!detail}>
      <header>
        <h2>
          <Pair {...unit} /> <UnitBadges units={[unit.position]} />
        </h2>
        <p class="note">
          {unit.task}, repeat {unit.repeat}, in the run {unit.run}
          {unit.value(SHARED) && ". Its harness calls no model, and ran once for all of them."}
        </p>
        <dl class="facts">
          {Object.entries(facts).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
        <div class="verdict">
          <p>
            <Outcome unit={unit} /> <small>{SOURCE_NAMES[unit.failure_source as LabelSource]}</small>
          </p>
          {unit.status === "error" && <p>The fault is not the agent's, so the unit has no score.</p>}
          {unit.failure && (
            <p>
              {MEANINGS[unit.failure as Label]}.{" "}
              {step && work?.trajectory && (
                <button type="button" class="plain" onClick={() => markedStep.current?.focus()}>
                  Go to step {step}
                </button>
              )}
            </p>
          )}
          {detail?.failure?.detail && <Text text={detail.failure.detail} kind="prose" />}
          {work?.stopped && <Text text={work.stopped} kind="prose" />}
        </div>
      </header>
      {detail && <Checks checks={detail.checks} />}
      {typeof detail?.work === "string" && <p class="empty">{LEFT_OUT[detail.work]}</p>}
      {work && (
        <>
          <Section title="Final answer" note={!work.answer && "None."}>
            {work.answer && <Text text={work.answer} kind="prose" />}
            {work.stderr && (
              <Fold summary="The harness's standard error">
                <Text text={work.stderr} kind="code" />
              </Fold>
            )}
          </Section>
          <Trajectory trajectory={work.trajectory} marked={{ number: step, ref: markedStep }} />
          <Files workspace={work.workspace} />
        </>
      )}
    </article>
  );
}

const HIDDEN = (
  <>
    Names, details and a judge's reasons can quote the answer, so only a site built with <code>--with-answers</code> has
    them.
  </>
);

export function Checks({ checks }: { checks: ShownCheck[] }) {
  const { hasAnswers } = useSite();
  return (
    <Section title="Checks" note={checks.length === 0 ? "It has no grade." : !hasAnswers && HIDDEN}>
      <ol class="checks">
        {checks.map(({ name, kind, category, weight, score, passed, detail }, index) => (
          <li key={index}>
            <span
              class={`outcome ${passed ? "passed" : "failed"}`}
              role="img"
              aria-label={passed ? "Passed" : "Failed"}
            />
            <span>
              <bdi>{name ?? `Check ${index + 1}`}</bdi>{" "}
              <small>
                {words(kind)}
                {category !== "correctness" && `, ${category}`}
                {weight > 0 && ` · ${percent(weight)} of the score`}
              </small>
            </span>
            <span class="number">{points(score)}</span>
            {detail && <Text text={detail} kind="prose" />}
          </li>
        ))}
      </ol>
    </Section>
  );
}

export function Files({ workspace }: Pick<ShownWork, "workspace">) {
  const { files = [], fileCount = 0 } = workspace ?? {};
  const some = fileCount > files.length ? `${files.length} of ` : "";
  const count = `${some}${counted(fileCount, "file")}`;
  const notes = {
    all: `${count} in the final workspace, newest first.`,
    changes: `${count} that the agent added or changed, newest first. The rest of the workspace was not kept.`,
    nothing: "Its workspace was not kept.",
  };
  const note = workspace ? notes[workspace.kept] : "Its evidence is missing.";
  return (
    <Section title="Files" note={note}>
      <ul class="files">
        {files.map(({ path, size, text }) => (
          <li key={path}>
            <Fold
              summary={
                <>
                  <bdi>{path}</bdi> <small>{bytes(size)}</small>
                </>
              }
            >
              {text ? <StoredText name={text} kind="code" /> : <p class="note">Not text, so not shown.</p>}
            </Fold>
          </li>
        ))}
      </ul>
    </Section>
  );
}
