import { randomUUID } from "node:crypto";
import type { Selection } from "../../catalog/filters.ts";
import { loadCatalog } from "../../catalog/project.ts";
import { type BuildGrants, buildGrantsOf, splitGrants } from "../../plan/grants.ts";
import { makePlan } from "../../plan/plan.ts";
import { gatherImages } from "../../run/gather-images.ts";
import { checkReadGrants } from "../../run/prepare/check-grants.ts";
import { auditedIfGranted } from "../../run/run-audit.ts";
import { openClusterImages } from "../../sandbox/images/cluster-images.ts";
import { writeJson } from "../../support/atomic-file.ts";
import { UnitError } from "../../support/errors.ts";
import { EXIT } from "../exit-codes.ts";
import { printableText } from "../output/text.ts";
import { showPreparation } from "../progress.ts";

interface Flags extends Selection, BuildGrants {
  registry?: string;
  out?: string;
  allowRead?: string[];
}

export default async function images(flags: Flags): Promise<number> {
  const { registry, out, grants, ...selection } = splitGrants(flags);
  const catalog = await loadCatalog(".", selection);
  // A warm-up runs with the agent's code.
  checkReadGrants(
    catalog.harnesses.filter(({ install }) => install?.warm),
    grants,
  );
  await using source = await openClusterImages(randomUUID(), { registry, ...buildGrantsOf(grants) }, showPreparation);
  try {
    const prepared = await auditedIfGranted("images", { grants }, () => gatherImages(makePlan(catalog), source));
    if (out) await writeJson(out, prepared);
    for (const name of new Set(Object.values(prepared.images).map(({ name }) => name))) console.log(name);
    return EXIT.ok;
  } catch (error) {
    if (!(error instanceof UnitError)) throw error;
    console.error(printableText(`error: ${error.message}`));
    return EXIT.unfinished;
  }
}
