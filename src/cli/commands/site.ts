import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { RESULTS_FOLDER } from "../../results/run-folder.ts";
import { buildSite } from "../../site/build-site.ts";
import { PAGE } from "../../support/site-names.ts";
import { EXIT } from "../exit-codes.ts";
import { countOf } from "../output/quantities.ts";

interface Options {
  out: string;
  withAnswers?: boolean;
  scoresOnly?: boolean;
}

const CONTENTS = {
  scores: "It holds only scores, tags and which checks passed.",
  work: "It holds prompts and the agents' work, but no check's name or detail, judge's reason or solution (see --with-answers).",
  answers: "It holds expected answers and solutions. Do not publish it if the tasks must stay unseen.",
};

export default async function siteCommand({ out, withAnswers, scoresOnly }: Options): Promise<number> {
  const disclosure = withAnswers ? "answers" : scoresOnly ? "scores" : "work";
  const { units, aggregates, withheld, bytes } = await buildSite(RESULTS_FOLDER, out, disclosure);
  const imported = aggregates > 0 ? ` and ${countOf(aggregates, "imported aggregate")}` : "";
  console.error(`Wrote a site of ${countOf(units, "unit")}${imported} (${(bytes / 1e6).toFixed(1)} MB).`);
  if (units > 0) console.error(CONTENTS[disclosure]);
  if (withheld > 0) console.error(`The work of ${countOf(withheld, "unit")} is the task's solution, and is left out.`);
  console.log(pathToFileURL(join(out, PAGE)).href);
  return EXIT.ok;
}
