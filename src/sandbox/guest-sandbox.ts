import { type Duplex, Readable } from "node:stream";
import * as z from "zod";
import type { FileEntry } from "../catalog/files/files.ts";
import type { Stream } from "../guest/multiplexer.ts";
import { type FolderChanges, HOST_OUT_OF_MEMORY, KEPT_OUTPUT_BYTES, type Operations } from "../guest/protocol.ts";
import { inBatches } from "../guest/streams.ts";
import { UnitError } from "../support/errors.ts";
import { asReports } from "./archive.ts";
import { Channel, type GuestConnection } from "./channel.ts";
import { lackOfDisk } from "./lack-of-disk.ts";
import { BUSYBOX, START_GUEST } from "./layout.ts";
import type { Command, CommandResult, HostReading, Sandbox, SandboxImage, SandboxSpec, Usage } from "./sandbox.ts";

/** The entry point of every sandbox. The channel moves to descriptors that no child inherits. */
export const GUEST_COMMAND = [BUSYBOX, "sh", "-c", `exec ${START_GUEST} 3<&0 4>&1 </dev/null >/dev/null`];

const DEFAULT_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";
const SILENCE_LIMIT_MS = 120_000;
const MAX_CONNECTIONS = 512;
/** Both outputs, were JSON to escape every byte of them. */
const MAX_RESULT_BYTES = 13 * KEPT_OUTPUT_BYTES;

const output = z.object({ text: z.string(), bytes: z.int(), truncated: z.boolean() });
const commandResult = z.object({
  exitCode: z.int32(),
  stopped: z.boolean(),
  outOfMemory: z.boolean(),
  diskFull: z.boolean(),
  diskStop: z.object({ reason: z.enum(["limit", "shortage"]), bytes: z.int() }).optional(),
  hostOutOfMemory: z.boolean(),
  starvedMs: z.int(),
  stdout: output,
  stderr: output,
});

const amount = z.number().nonnegative();
const usage = z.object({ memoryBytes: amount, busyThreads: amount });
/** A runtime with a kernel of its own, such as gVisor, shows no thread at all, and so fails this. */
const hostReading = z.object({
  cores: z.int().positive(),
  readyThreads: amount,
  memoryBytes: amount,
  freeMemoryBytes: amount,
  diskBytes: amount,
  freeDiskBytes: amount,
});
const MAX_READING_BYTES = 1024;

/** How often any sandbox has found the disk full. Its removal may free the disk before its neighbours have looked. */
let fullDiskReports = 0;

/** A sandbox driven through its guest, whichever back end started it. */
export class GuestSandbox implements Sandbox {
  readonly image: SandboxImage;
  readonly sidecars: readonly Sandbox[];
  readonly #channel: Channel;
  readonly #spec: SandboxSpec;
  readonly #user: string | undefined;
  #closed: Promise<void> | undefined;
  #hasRun = false;

  constructor(connection: GuestConnection, spec: SandboxSpec, sidecars: readonly Sandbox[] = []) {
    this.image = spec.image;
    this.#user = spec.user ?? spec.image.user;
    this.sidecars = sidecars;
    this.#channel = new Channel(connection);
    this.#spec = spec;
    if (spec.signal?.aborted) this.#close();
    else spec.signal?.addEventListener("abort", this.#close);
  }

  get isUnused(): boolean {
    return !this.#hasRun && this.sidecars.every(({ isUnused }) => isUnused);
  }

  upload(files: readonly FileEntry[], owned: readonly string[] = []): Promise<void> {
    const reports = Readable.from(asReports(files, Math.floor(Date.now() / 1000)), { objectMode: false });
    return this.#send(this.#channel.open("write", { user: this.#user, owned }), reports);
  }

  restore(folder: string, archive: Readable, onTop = false): Promise<void> {
    return this.#send(this.#channel.open("unpack", { folder, replace: !onTop, user: this.#user }), archive);
  }

  async changeFolders(changes: FolderChanges): Promise<void> {
    await this.#channel.reply(this.#ask("folders", changes), 0);
  }

  async run(command: Command, stop?: AbortSignal): Promise<CommandResult> {
    this.#hasRun = true;
    const env = { PATH: DEFAULT_PATH, ...this.image.env, ...command.env };
    const body = Buffer.from(JSON.stringify({ user: this.#user, ...command, env }));
    const reportsBefore = fullDiskReports;
    const stream = this.#channel.open("run", { commandBytes: body.length, cpus: this.#spec.resources.cpus });
    stream.write(body);
    const kill = () => expectProgress(stream).end();
    if (stop?.aborted) kill();
    stop?.addEventListener("abort", kill);
    const reply = await this.#channel
      .reply(stream, MAX_RESULT_BYTES)
      .finally(() => stop?.removeEventListener("abort", kill));
    const result = reportIn(reply, commandResult, "a command");
    if (result.diskFull) fullDiskReports++;
    result.diskFull = fullDiskReports > reportsBefore;
    if (command.reportsShortage) return result;
    const lack = lackOfDisk(result);
    if (lack) throw new UnitError("sandbox", lack, "disk");
    if (result.hostOutOfMemory) throw new UnitError("sandbox", HOST_OUT_OF_MEMORY, "memory");
    return result;
  }

  async killProcesses(only?: "strays"): Promise<void> {
    await this.#channel.reply(this.#ask("kill", { only }), 0);
  }

  async hasProcesses(): Promise<boolean> {
    return `${await this.#channel.reply(this.#ask("count", {}), 16)}` !== "0";
  }

  async settle(): Promise<void> {
    await this.#channel.reply(this.#ask("settle", {}), 0);
  }

  async usage(): Promise<Usage> {
    return reportIn(await this.#channel.reply(this.#ask("usage", {}), MAX_READING_BYTES), usage, "its usage");
  }

  async readHost(): Promise<HostReading> {
    return reportIn(await this.#channel.reply(this.#ask("host", {}), MAX_READING_BYTES), hostReading, "its host");
  }

  async rememberHooks(workspace: string): Promise<void> {
    await this.#channel.reply(this.#ask("remember_hooks", { workspace }), 0);
  }

  async restoreHooks(workspace: string, allowed: readonly string[]): Promise<string[]> {
    const paths = await this.#channel.reply(this.#ask("restore_hooks", { workspace, allowed }), KEPT_OUTPUT_BYTES);
    return paths.toString().split("\0").filter(Boolean);
  }

  async readFile(path: string, maxBytes: number): Promise<Buffer | undefined> {
    const content = await this.#channel.reply(this.#ask("read", { path, maxBytes }), maxBytes);
    return content.length > 0 ? content : undefined;
  }

  archive(folder: string): Readable {
    return Readable.from(this.#archiveChunks(folder), { objectMode: false });
  }

  async *report(
    folder: string,
    known: Iterable<string>,
    digestsOnly?: boolean,
    maxBytes?: number,
  ): AsyncGenerator<Buffer> {
    const stream = expectProgress(this.#channel.open("report", { folder, digestsOnly, maxBytes }));
    Readable.from(known, { objectMode: false }).pipe(stream);
    yield* this.#channel.chunks(stream);
  }

  async listen(port: number, onConnection: (connection: Duplex) => void): Promise<void> {
    await this.#channel.reply(this.#ask("listen", { port }), 0);
    // One request always waits in the guest, so that a new connection costs no round trip.
    let connections = 0;
    const awaitConnection = () => {
      if (!this.#channel.isOpen) return;
      const stream = this.#channel.open("accept", { port });
      stream.once("begin", () => {
        if (++connections < MAX_CONNECTIONS) awaitConnection();
        stream.once("close", () => connections-- === MAX_CONNECTIONS && awaitConnection());
        onConnection(stream);
      });
    };
    awaitConnection();
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#close();
  }

  readonly #close = (): Promise<void> => {
    this.#spec.signal?.removeEventListener("abort", this.#close);
    const closing = () => [this.#channel.close(), ...this.sidecars.map((sidecar) => sidecar[Symbol.asyncDispose]())];
    this.#closed ??= Promise.all(closing()).then(() => {});
    return this.#closed;
  };

  async *#archiveChunks(folder: string): AsyncGenerator<Buffer> {
    yield* this.#channel.chunks(this.#ask("archive", { folder }));
  }

  async #send(stream: Stream, body: Readable): Promise<void> {
    body
      .once("error", (error) => stream.destroy(new UnitError("runner", error.message)))
      .pipe(inBatches())
      .pipe(expectProgress(stream));
    await this.#channel.reply(stream, 0).finally(() => body.destroy());
  }

  #ask<Name extends keyof Operations>(operation: Name, args: Operations[Name]): Stream {
    return expectProgress(this.#channel.open(operation, args)).end();
  }
}

function reportIn<Report>(reply: Buffer, schema: z.ZodType<Report>, subject: string): Report {
  try {
    return schema.parse(JSON.parse(reply.toString()));
  } catch {
    throw new UnitError("sandbox", `the guest's report of ${subject} is malformed`);
  }
}

/** An engine or guest that stops answering must not hold a unit's place for ever. */
function expectProgress(stream: Stream): Stream {
  return stream.limitSilence(SILENCE_LIMIT_MS);
}
