import { randomUUID } from "node:crypto";
import { restoreAsLeft, restoreChanges } from "../../grade/script/restore.ts";
import { ungrantedSource } from "../../plan/grants.ts";
import { makePlan, type Unit } from "../../plan/plan.ts";
import { RunFolder } from "../../results/run-folder.ts";
import { lockRun } from "../../results/run-lock.ts";
import {
  attemptOf,
  fileChangesOf,
  KEPT_NOTES,
  keptOf,
  type StoredUnit,
  savedWorkspaceOf,
} from "../../results/stored-unit.ts";
import { openBackend } from "../../sandbox/open.ts";
import type { Command, Sandbox } from "../../sandbox/sandbox.ts";
import type { SandboxSettings } from "../../sandbox/settings.ts";
import { unlessAborted } from "../../support/abort.ts";
import { harnessCommand, stage } from "../attempt/staging.ts";
import { withSettledWorkspace } from "../attempt/workspace.ts";
import { checkBuilds } from "../prepare/check-builds.ts";
import { definitionsOf } from "../replay/definitions.ts";
import type { RunWatcher } from "../run.ts";

/** It reads its commands from stdin if that is no terminal. */
const BEST_SHELL = "command -v bash >/dev/null && exec bash; exec sh";

export interface Shell extends AsyncDisposable {
  sandbox: Sandbox;
  /** With the agent's folder, user and variables, but for the gateway's. */
  command: Command;
  /** How the sandbox is not what the agent left. */
  notes: string[];
}

/** Starts a unit's sandbox with its final workspace. Nothing listens in it, so it reaches no model, tool or host. */
export async function openShell(
  project: string,
  stored: StoredUnit,
  argv: string[],
  { sandbox: settings, signal, onEvent }: RunWatcher & { sandbox?: SandboxSettings },
): Promise<Shell> {
  const { folder } = stored;
  const attempt = attemptOf(stored);
  using workspace = savedWorkspaceOf(stored);
  const planned = makePlan(await definitionsOf(project, stored)).units[0] as Unit;
  const { image: own, resources, user } = planned.task.environment;

  await using held = new AsyncDisposableStack();
  const lock = held.use(await lockRun(new RunFolder(folder.resultsPath, `shell-${randomUUID()}`)));
  const backend = held.use(await openBackend(lock.owner, { ...settings, project }, onEvent));
  await checkBuilds(backend.images, [planned], signal);
  const image = await unlessAborted(backend.images.sandboxImage(own, planned.harness), signal);
  const sandbox = held.use(await backend.start({ image, resources, user, signal }));
  const unit = withSettledWorkspace(planned, image);
  // Code from a private place needs a grant, and a shell takes none.
  const files = ungrantedSource(unit.harness, {}) === undefined ? unit.harness.files : [];
  await stage(sandbox, { ...unit, harness: { ...unit.harness, files } });
  const root = unit.task.environment.workspace;
  // The task may have moved to the root since, which holds the whole image.
  const kept = root === "/" ? "nothing" : keptOf(stored);
  if (kept === "all") await restoreAsLeft(sandbox, root, workspace);
  if (kept === "changes") await restoreChanges(sandbox, root, workspace, fileChangesOf(stored));

  const before = attempt?.provenance.image;
  const isSameImage = image.id === before?.id && image.prefix?.id === before.prefixId;
  const notes = [
    ...(kept === "nothing" ? [`${KEPT_NOTES.nothing} These are the files of its task and image.`] : []),
    ...(kept === "changes" ? [`${KEPT_NOTES.changes} Its changes are laid over the image's files.`] : []),
    ...(isSameImage ? [] : ["The sandbox's image has changed since this unit ran."]),
  ];
  // Through the task's shell, because the guest's would answer for `ls` or `sed` with its own versions.
  const script = argv.length > 0 ? ['exec "$@"', "sh", ...argv] : [BEST_SHELL];
  const command = { ...harnessCommand(unit, {}), argv: ["/bin/sh", "-c", ...script], reportsShortage: true };
  return Object.assign(held.move(), { sandbox, command, notes });
}
