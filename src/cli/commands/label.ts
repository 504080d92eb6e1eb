import { labelByPerson, type PersonsLabel } from "../../library/units/label.ts";
import { EXIT } from "../exit-codes.ts";
import { printableLine } from "../output/text.ts";
import { unitTitle } from "../output/unit.ts";

export default async function labelCommand(id: string, typed: string, flags: PersonsLabel): Promise<number> {
  const { unit, label, earlier } = await labelByPerson(".", id, typed, flags);
  console.error(printableLine(`${unitTitle(unit)}: ${label}, instead of ${earlier}.`));
  return EXIT.ok;
}
