import { loadHarnesses } from "../../catalog/harnesses/find-harnesses.ts";
import type { Model } from "../../catalog/models/model.ts";
import { type Catalog, loadEntries, loadTasks } from "../../catalog/project.ts";
import type { StoredUnit } from "../../results/stored-unit.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import { withoutJudges } from "../prepare/without-judges.ts";

/** Never call it or ask its server, so that a results folder from elsewhere cannot choose where a key goes. */
export function recordedModelOf({ entries }: Pick<StoredUnit, "entries">): Model {
  const { name, tags, settings } = entries.model;
  return { ...settings, name, tags } as Model;
}

/** A stored unit's harness and task as the project defines them today, with the judges that its run chose. */
export async function definitionsOf(project: string, { folder, entries }: StoredUnit): Promise<Catalog> {
  const judge = folder.readPlan()?.selection?.judge;
  const { name, source } = entries.task;
  const lacking = (what: string, error: unknown) =>
    new InputError(`This unit needs its ${what}, which this project cannot give. Restore it.\n${messageOf(error)}`);
  const harnesses = await Promise.try(loadHarnesses, project, [entries.harness.name]).catch((error) => {
    throw lacking(`harness "${entries.harness.name}"`, error);
  });
  const found = await loadTasks(project, [source]).catch((error) => {
    throw lacking(`task "${name}"`, error);
  });
  const task = found.find(({ id }) => id === name);
  if (!task || task.refusal) throw lacking(`task "${name}"`, `${source}: ${task?.refusal ?? "no longer holds it."}`);
  const own = loadEntries(project, judge);
  const models = [...own.models, recordedModelOf({ entries })];
  const catalog = { ...own, models, harnesses, tasks: [task], refused: [] };
  return judge === false ? withoutJudges(catalog) : catalog;
}
