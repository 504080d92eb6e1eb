import { allUnits, at, entryOf } from "../../../analysis/dataset.ts";
import type { UnitDetail } from "../../data.ts";
import { amount, dollars, duration, points } from "../format.ts";
import { useData } from "../load.ts";
import { Checks } from "../parts/checks.tsx";
import { Files } from "../parts/files.tsx";
import { Caveats, Outcome, outcomeText, Pair, pairText } from "../parts/names.tsx";
import { Section } from "../parts/section.tsx";
import { Fold, StoredText, Text } from "../parts/text.tsx";
import { Trajectory } from "../parts/trajectory.tsx";
import { go } from "../route.ts";
import { findUnit, type Unit, unitAt, useSite } from "../site.ts";

const LEFT_OUT = {
  solution:
    "This unit ran the task's own solution, so its work is left out. A site built with --with-answers shows it.",
  "scores-only": "This site holds only scores.",
  none: "The agent has not run.",
};

export function UnitPage() {
  const site = useSite();
  const { a = "", b } = site.route.params;
  const first = findUnit(site, a);
  const units = b ? [first, findUnit(site, b)] : [first];
  const tasks = [...new Map(units.map((unit) => [unit.task, unit])).values()];
  return (
    <>
      <div class="opening">
        <p class="eyebrow">{b ? "Two units side by side" : "Unit"}</p>
        <h1>
          {tasks.map(({ task }, index) => (
            <>
              {index > 0 && " and "}
              <a href={site.link("task", { task })}>{task}</a>
            </>
          ))}
        </h1>
        <Caveats units={units.map(({ position }) => position)} />
        {tasks.map(({ task, position }) => {
          const prompt = site.prompts[at(site.dataset.keys.task, position)];
          return (
            prompt && (
              <Fold key={task} summary={`Prompt of ${task}`}>
                <StoredText name={prompt} kind="prose" />
              </Fold>
            )
          );
        })}
      </div>
      <Rivals unit={first} chosen={units[1]} />
      <div class={b ? "sides two" : "sides"}>
        {units.map((unit, index) => (
          <UnitView key={`${index} ${unit.id}`} unit={unit} />
        ))}
      </div>
    </>
  );
}

function Rivals({ unit, chosen }: { unit: Unit; chosen?: Unit }) {
  const site = useSite();
  const { dataset, route } = site;
  const isRival = (position: number) =>
    position === chosen?.position ||
    (position !== unit.position && entryOf(dataset, "task", position).name === unit.task);
  const rivals = allUnits(dataset)
    .filter(isRival)
    .map((position) => unitAt(site, position));
  return (
    <label class="filters rivals">
      Compare with
      <select
        value={chosen?.id ?? ""}
        onChange={({ currentTarget: { value } }) =>
          go({ ...route, params: { a: unit.id, ...(value && { b: value }) } })
        }
      >
        <option value="">nothing</option>
        {rivals.map((rival) => (
          <option key={rival.id} value={rival.id}>
            {pairText(site, rival.model, rival.harness)}
            {rival.repeat > 1 && `, repeat ${rival.repeat}`}
            {rival.run !== unit.run && `, in ${rival.run}`}: {outcomeText(rival)}
          </option>
        ))}
      </select>
    </label>
  );
}

function UnitView({ unit }: { unit: Unit }) {
  const detail = useData<UnitDetail>(`units/${unit.position}`);
  const facts = {
    Score: points(unit.value("score")),
    Steps: amount(unit.value("steps")),
    Tokens: amount(unit.value("tokens")),
    Cost: dollars(unit.value("cost_usd")),
    Time: duration(unit.value("duration_ms")),
  };
  const work = detail?.work;
  return (
    <article aria-busy={!detail}>
      <header>
        <h2>
          <Pair {...unit} />
        </h2>
        <p class="note">
          <Outcome unit={unit} /> {detail?.stopped && `· ${detail.stopped}`} · {unit.task}, repeat {unit.repeat}, in{" "}
          {unit.run}
        </p>
        {unit.status === "error" && <p class="note">The fault is not the agent's, so the unit has no score.</p>}
        <dl class="facts">
          {Object.entries(facts).map(([name, value]) => (
            <div key={name}>
              <dt>{name}</dt>
              <dd>{value}</dd>
            </div>
          ))}
        </dl>
      </header>
      {detail && <Checks checks={detail.checks} />}
      {typeof work === "string" && <p class="empty">{LEFT_OUT[work]}</p>}
      {typeof work === "object" && (
        <>
          <Section title="Final answer" note={!work.answer && "None."}>
            {work.answer && <Text text={work.answer} kind="prose" />}
            {work.stderr && (
              <Fold summary="The harness's standard error">
                <Text text={work.stderr} kind="code" />
              </Fold>
            )}
          </Section>
          <Trajectory trajectory={work.trajectory} />
          <Files workspace={work.workspace} />
        </>
      )}
    </article>
  );
}
