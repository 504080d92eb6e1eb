import { pick } from "../../catalog/filters.ts";
import { MUTATION_KINDS } from "../../library/mutate/kinds.ts";
import { mutateTasks, type Unsuited } from "../../library/mutate/mutate.ts";
import { pickTasks, type TaskChoice } from "../../library/pick-tasks.ts";
import { InputError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";
import { printableLine, printableText } from "../output/text.ts";

const NAMES_SHOWN = 3;

interface MutateFlags extends TaskChoice {
  kinds?: string[];
  seed: number;
  out: string;
}

export default async function mutate({ seed, out, ...flags }: MutateFlags): Promise<number> {
  const kinds = flags.kinds && pick("--kinds", flags.kinds, new Map(MUTATION_KINDS.map((kind) => [kind, kind])));
  const { variants, unsuited } = mutateTasks(await pickTasks(".", flags), { seed, kinds, out });
  if (variants.length === 0) throw new InputError(`${describe(unsuited)}\nChoose other --kinds or --tasks.`);

  for (const { folder } of variants) console.log(printableLine(folder));
  if (unsuited.length > 0) console.error(printableText(describe(unsuited)));
  const kept = variants.filter(({ isNew }) => !isNew).length;
  const already = kept > 0 ? `; ${kept} already there` : "";
  console.error(printableLine(`Wrote ${countOf(variants.length - kept, "variant")} under ${out}${already}.`));
  return EXIT.ok;
}

function describe(unsuited: Unsuited[]): string {
  const lines = [...Map.groupBy(unsuited, ({ reason }) => reason)].map(([reason, group]) => {
    const kinds = [...new Set(group.map(({ kind }) => kind))];
    const ids = [...new Set(group.map(({ task }) => task))];
    const more = ids.length > NAMES_SHOWN ? ` and ${ids.length - NAMES_SHOWN} more` : "";
    return `No ${kinds.join(" or ")} variant of ${ids.slice(0, NAMES_SHOWN).join(", ")}${more}: ${reason}.`;
  });
  return lines.join("\n");
}
