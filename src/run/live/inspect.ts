import { randomBytes } from "node:crypto";
import { mkdtempDisposable } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { contentOf, type FileEntry, filesUnder, inlineFile } from "../../catalog/files/files.ts";
import type { Inspection } from "../../catalog/tasks/task.ts";
import { stepsOf } from "../../catalog/tasks/task.ts";
import type { ProxySession } from "../../gateway/network/proxy-session.ts";
import { Redactor } from "../../gateway/record/redactor.ts";
import type { Inspected } from "../../grade/evidence.ts";
import { hasDied } from "../../grade/reward.ts";
import { accessOf, type Granted, valuesOf } from "../../plan/grants.ts";
import { GATEWAY_PORT } from "../../sandbox/layout.ts";
import type { Sandbox } from "../../sandbox/sandbox.ts";
import { requireRoom } from "../../support/crowd.ts";
import { chore, runWithin } from "./commands.ts";
import { packArtifacts, unpackArtifacts } from "./copy-artifacts.ts";
import { readImageTests } from "./image-tests.ts";
import type { LiveUnit } from "./live-unit.ts";

const MAX_OUTPUT_BYTES = 16 * 2 ** 20;
const MAX_TEXT_BYTES = 2 ** 22;
const REPLANTING_WAIT_MS = 1500;
const HOOK_NAMES = ["conftest.py", "pytest.ini", "pytest.toml", "sitecustomize.py", "usercustomize.py"];
const CONFIG_NAMES = ["pyproject.toml", "setup.cfg", "tox.ini"];

type Found = Omit<Inspected, "step">;

/** Call it before the agent starts, so that `inspect` can tell the task's test hooks from the agent's. */
export async function expectInspection(live: LiveUnit, inspection: Inspection, isFirst: boolean): Promise<void> {
  const { sandbox, environment } = live;
  const isExposed = inspection.givesReward && !inspection.apart;
  live.imageTests = isExposed && isFirst ? await readImageTests(sandbox, inspection.folder) : [];
  if (isExposed) await sandbox.rememberHooks(environment.workspace);
}

/** Runs an inspection once the agent has stopped, and leaves nothing of it behind for a later step to find. */
export async function inspect(live: LiveUnit, inspection: Granted<Inspection>, isLast: boolean): Promise<Found> {
  const { network, variables } = accessOf(inspection);
  const proxy = live.openProxy(network, "inspection");
  const granted = valuesOf(variables);
  const env = { ...inspection.env, ...granted, ...live.withLocalNames(proxy.env) };
  const files = new Map([...live.imageTests, ...inspection.files].map((file) => [file.path, file]));
  const ready = { ...inspection, env, files: [...files.values()] };
  const found = inspection.apart
    ? await lookApart(live, ready, proxy, isLast)
    : await twiceIfItDies(live, ready, proxy, (judged) => lookInPlace(live, judged, proxy, isLast));
  live.gatewayPort.switchTo(undefined);
  const wasSealed = inspection.network !== undefined && network === undefined;
  return new Redactor(Object.values(granted)).data({ ...found, ...(wasSealed && { wasSealed }) });
}

/** The second look only shows whether it dies again. Its reward would not count, since the first may have changed things. */
async function twiceIfItDies(
  live: LiveUnit,
  inspection: Granted<Inspection>,
  proxy: ProxySession,
  lookWith: (inspection: Inspection) => Promise<Found>,
): Promise<Found> {
  const look = () =>
    live.judgePort.lendTo(inspection.access?.judgeEnv, proxy.tried, (env) =>
      lookWith({ ...inspection, env: { ...inspection.env, ...env } }),
    );
  const found = await look();
  if (!inspection.givesReward || !hasDied(found)) return found;
  requireRoom(found, inspection.timeoutSeconds, live.services.company);
  const again = await look();
  requireRoom(again, inspection.timeoutSeconds, live.services.company);
  return { ...found, diedAgain: hasDied(again) };
}

async function lookInPlace(
  live: LiveUnit,
  inspection: Inspection,
  proxy: ProxySession,
  isLast: boolean,
): Promise<Found> {
  const { sandbox, environment } = live;
  const restored = inspection.givesReward ? await restoreHooks(live) : [];

  // A process of the agent's could write to a folder whose name it knows. Either the folder moves or the process goes.
  const secret = secretFolder();
  const hasCompany = await sandbox.hasProcesses();
  const moved = hasCompany ? movedTo(secret, inspection) : inspection;
  if (!moved) await sandbox.killProcesses("strays");
  const isLive = inspection.keepsProcesses && moved !== undefined;

  const { folder, outputFolder = secret } = inspection;
  await sandbox.changeFolders({ remove: [folder, outputFolder] });
  live.gatewayPort.switchTo(proxy);
  const env = { ...environment.env, ...inspection.env };
  const ready = { ...(moved ?? inspection), env, user: inspection.user ?? live.imageUser };
  const found = await run(sandbox, { ...ready, outputFolder: ready.outputFolder ?? secret }, environment.workspace);
  const planted = hasCompany && isLive ? await foreignHooks(sandbox, inspection) : [];
  const result: Found = { ...found, policy: isLive ? "live" : "processes-killed", restored, planted };
  // After the last step, only the second look at a verifier that died runs in this sandbox.
  if (!isLast || (inspection.givesReward && hasDied(result))) {
    await chore(sandbox, 'rm -rf "$1" "$2" "$3"/* "$3"/.[!.]*', folder, secret, outputFolder);
  }
  return result;
}

async function lookApart(live: LiveUnit, inspection: Inspection, proxy: ProxySession, isLast: boolean): Promise<Found> {
  const { backend, signal } = live.services;
  const { environment } = live;
  const own = inspection.apart?.image;
  const image = await backend.images.sandboxImage(own ?? environment.image);
  await using scratch = await mkdtempDisposable(join(tmpdir(), "matrix-artifacts-"));
  const parcels = await packArtifacts(live, inspection.apart, scratch.path);
  // On a full cluster, units that each held one sandbox would wait for a second in vain. The attempt awaits the removal.
  if (isLast) live.sandbox[Symbol.asyncDispose]().then(undefined, () => {});
  return await twiceIfItDies(live, inspection, proxy, async (judged) => {
    const resources = { ...environment.resources, gpus: inspection.apart?.gpus ?? environment.resources.gpus };
    await using sandbox = await backend.start({ image, resources, signal });
    await Promise.all([
      unpackArtifacts(parcels, sandbox),
      sandbox.listen(GATEWAY_PORT, proxy.accept),
      live.judgePort.listenIn(sandbox),
    ]);

    const cwd = own ? (image.workdir ?? "/") : environment.workspace;
    const { user = image.user ?? "0", outputFolder = secretFolder() } = inspection;
    return { ...(await run(sandbox, { ...judged, user, outputFolder }, cwd)), policy: "apart" };
  });
}

async function run(sandbox: Sandbox, inspection: Inspection & { user: string; outputFolder: string }, cwd: string) {
  const { command, files, folder, outputFolder, user, timeoutSeconds } = inspection;
  if (files.length > 0) await sandbox.upload(filesUnder(folder, files.map(executableScript)));
  // The agent may have removed the workspace, which must not keep the command from starting.
  const make = [{ path: cwd }, { path: outputFolder, owner: user, mode: 0o700 }];
  await sandbox.changeFolders({ remove: [outputFolder], make });
  const env = { ...inspection.env, MATRIX_OUTPUT_DIR: outputFolder, MATRIX_WORKSPACE: cwd };
  const result = await runWithin(sandbox, { argv: ["/bin/sh", "-c", command], cwd, user, env }, timeoutSeconds);
  const read = (name: string) => sandbox.readFile(`${outputFolder}/${name}`, MAX_OUTPUT_BYTES);
  const contents = await Promise.all(inspection.outputs.map(async (name) => [name, (await read(name))?.toString()]));
  return { ...result, outputs: Object.fromEntries(contents.filter(([, text]) => text !== undefined)) };
}

function executableScript(file: FileEntry): FileEntry {
  return file.type !== "link" && file.path.endsWith(".sh") ? { ...file, mode: 0o755 } : file;
}

function secretFolder(): string {
  return `/opt/matrix/${randomBytes(12).toString("hex")}`;
}

/** The inspection with its outputs sent to another folder, or nothing if its files do not spell out the usual one. */
function movedTo(folder: string, inspection: Inspection): Inspection | undefined {
  const { outputFolder: usual } = inspection;
  if (usual === undefined) return inspection;
  const files = inspection.files.map((file) => {
    const text = textOf(file);
    if (file.type === "link" || !text.includes(usual)) return file;
    return inlineFile(file.path, Buffer.from(text.replaceAll(usual, folder), "latin1"), file.mode);
  });
  return files.some((file, index) => file !== inspection.files[index])
    ? { ...inspection, files, outputFolder: folder }
    : undefined;
}

/** Byte for byte. Empty for anything but a small text file. */
function textOf(file: FileEntry): string {
  const isSmall = file.type === "inline" || (file.type === "file" && file.size <= MAX_TEXT_BYTES);
  const text = isSmall ? contentOf(file).toString("latin1") : "";
  return text.includes("\0") ? "" : text;
}

/** A hook that the task's solution names is part of the work, and stays. Processes that plant one again are killed. */
async function restoreHooks({ sandbox, environment, unit }: LiveUnit): Promise<string[]> {
  const solution = stepsOf(unit.task).flatMap((step) => step.solution.map((file) => `${file.path}\n${textOf(file)}`));
  const asked = [...HOOK_NAMES, ...CONFIG_NAMES].filter((name) => solution.some((text) => text.includes(name)));
  const restore = () => sandbox.restoreHooks(environment.workspace, asked);
  const restored = await restore();
  if (restored.length === 0 || !(await sandbox.hasProcesses())) return restored;
  await sleep(REPLANTING_WAIT_MS);
  if ((await restore()).length > 0) await sandbox.killProcesses("strays").then(restore);
  return restored;
}

/** Hooks that appeared among the hidden files while they ran. */
async function foreignHooks(sandbox: Sandbox, { folder, files }: Inspection): Promise<string[]> {
  const names = HOOK_NAMES.flatMap((name) => ["-o", "-name", name]).slice(1);
  const { stdout } = await chore(sandbox, 'find "$@"', folder, "-maxdepth", "1", "(", ...names, ")");
  return stdout.text.split("\n").filter((path) => path && !files.some((file) => `${folder}/${file.path}` === path));
}
