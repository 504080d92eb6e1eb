import { at, type Dataset, entryOf, type Units } from "../../../analysis/dataset.ts";
import { lossNotes } from "../../../analysis/losses.ts";
import { countUnits } from "../../../analysis/slice.ts";
import { SELF_REPORTED } from "../../../catalog/harnesses/agent/self-reported.ts";
import { useSite } from "../site.ts";

type Test = (dataset: Dataset, unit: number) => boolean | undefined;

const isSealed: Test = (dataset, unit) => entryOf(dataset, "task", unit).tags.environment?.includes("sealed");

const CAVEATS: { label: string; applies: Test; note: string }[] = [
  {
    label: "scripted",
    applies: (dataset, unit) => entryOf(dataset, "model", unit).scripted,
    note: "A scripted model replays each task's solution, with mistakes at a set rate. Its scores say nothing about a real model.",
  },
  {
    label: "self-reported",
    applies: (dataset, unit) => entryOf(dataset, "model", unit).name === SELF_REPORTED,
    note: "An outside service used a model of its own, and its steps are its own account: they were not observed.",
  },
  { label: "sealed", applies: isSealed, note: "Tasks that ask for the network were run without it." },
  {
    label: "restarted",
    applies: ({ outcomes, keys }, unit) => at(outcomes, at(keys.outcome, unit)).restarted,
    note: "After an error, these units could not go on from their recorded replies. They started afresh, and so had a second draw.",
  },
];

/** Goes on every page that shows a score of these units, since a mean may hide whose scores it holds. */
export function Caveats({ units }: { units: Units }) {
  const { dataset } = useSite();
  const caveats = [
    ...CAVEATS.filter(({ applies }) => units.some((unit) => applies(dataset, unit))),
    ...lossNotes(dataset, units).map((note) => ({ label: "lost", note })),
  ];
  return caveats.map(({ label, note }) => (
    <p key={note} class="caveat">
      <span class="badge">{label}</span> {note}
    </p>
  ));
}

/** Beside the score of some units. Unlike being scripted, these belong to a run and not to a name. */
export function UnitBadges({ units }: { units: Units }) {
  const { dataset } = useSite();
  const { restarted } = countUnits(dataset, units);
  return (
    <>
      {units.some((unit) => isSealed(dataset, unit)) && <span class="badge">sealed</span>}
      {restarted > 0 && <span class="badge">{units.length > 1 ? `${restarted} restarted` : "restarted"}</span>}
    </>
  );
}
