import { relative } from "node:path";
import type { Command } from "commander";
import { quote } from "shlex";
import { initProject } from "../../library/init.ts";
import { assetPath } from "../../support/paths.ts";
import { EXIT } from "../exit-codes.ts";
import { printableText } from "../output/text.ts";

export default async function init(dir: string | undefined, _flags: object, command: Command): Promise<number> {
  const { written, kept } = initProject(dir || ".");
  const isHere = relative(".", dir || ".") === "";
  const folders = [command.parent?.opts().C, !isHere && dir].filter(Boolean);
  const lines = [
    written.length > 0 && `Wrote ${written.join(", ")}.`,
    kept.length > 0 && `Already there, and left alone: ${kept.join(", ")}.`,
    "\nNext:",
    ...folders.map((folder) => `  cd ${quote(folder)}`),
    "  matrix run    # every model × harness × task, in Docker",
    "  matrix site   # the leaderboard",
    `\nThe manual starts at ${assetPath("README.md")}`,
  ];
  console.error(printableText(lines.filter(Boolean).join("\n")));
  return EXIT.ok;
}
