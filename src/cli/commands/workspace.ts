import { onlyUnit, pickUnits } from "../../library/units/pick-units.ts";
import { writeWorkspace } from "../../library/units/write-workspace.ts";
import { KEPT_NOTES } from "../../results/stored-unit.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine } from "../output/text.ts";

const MAX_NAMED = 10;

export default async function workspace(id: string | undefined, flags: { where?: string[]; out?: string }) {
  const unit = onlyUnit(await pickUnits(".", id, flags.where));
  const out = flags.out ?? `workspace-${unit.unit.slice(0, 8)}`;
  const { files, leftOut, isPartial } = await writeWorkspace(unit, out);
  if (leftOut.length > 0) {
    const names = [...leftOut.slice(0, MAX_NAMED), ...(leftOut.length > MAX_NAMED ? ["…"] : [])].join(", ");
    console.error(printableLine(`Left out ${countOf(leftOut.length, "link")} to nothing in the workspace: ${names}`));
  }
  if (isPartial) console.error(KEPT_NOTES.changes);
  console.error(printableLine(`Wrote ${countOf(files, "file")} under ${out}.`));
  return EXIT.ok;
}
