import type { Duplex, Readable } from "node:stream";
import type { FileEntry } from "../catalog/files/files.ts";
import type { Harness } from "../catalog/harnesses/harness.ts";
import type { BuildContext, Resources, TaskImage } from "../catalog/tasks/task.ts";
import type { Command, CommandResult, FolderChanges, HostReading, Usage } from "../guest/protocol.ts";

export type { Command, CommandResult, HostReading, Output, Usage } from "../guest/protocol.ts";

export interface ImageReference {
  /** On a cluster, the name by which Pods ask for it. */
  name: string;
  id: string;
  /** The same for each image that replaces it, as its harness is edited or matrix is upgraded. */
  series?: string;
}

/** A task's image as it is, with the images of ours whose folders are mounted on it. */
export interface SandboxImage extends ImageReference {
  guest: ImageReference;
  /** Of a harness that has an `install`. */
  prefix?: ImageReference;
  /** Such as `linux/amd64`. */
  platform: string;
  /** Stands for the images from elsewhere that the task's image is or starts from. */
  origin?: string;
  /** The task image's own variables and user, which commands get and the guest does not. */
  env: Record<string, string>;
  user?: string;
  /** What the task's image would run, and where. */
  workdir?: string;
  entrypoint?: string[];
  command?: string[];
}

export interface ImageSource {
  /** Builds at most once however many ask. Without a harness, it is the image in which graders run. */
  sandboxImage(task: TaskImage | undefined, harness?: Harness): Promise<SandboxImage>;
  /** Throws a `RefusedError` if one's build needs a network that it is not granted. Absent where nothing is built. */
  checkBuilds?(subjects: readonly BuildSubject[], signal?: AbortSignal, afterBuild?: AfterBuild): Promise<void>;
  /** Absent where the images are not ours to remove. */
  readonly room?: ImageRoom;
}

export type AfterBuild = (image: TaskImage) => Promise<void>;

/** The disk that tasks' images take. */
export interface ImageRoom {
  /** Of those that have been pulled or built so far. */
  readonly largestBytes: number;
  /** Set while all the room that can be had has been made for these. One that does not fit then is not tried again. */
  clearedFor: readonly TaskImage[];
  /**
   * Removes an image that was pulled or built for a task, and that nothing uses. False if there is none. The owner goes on
   * counting on `kept` alone. It will ask for `later` again in that order, so those go last.
   */
  removeOne(kept: readonly TaskImage[], later: readonly TaskImage[]): Promise<boolean>;
}

/** A task's image or a harness's install, with the file that defines it. */
export type BuildSubject = { source: string } & ({ image: BuildContext } | { harness: Harness });

export interface SandboxSpec {
  image: SandboxImage;
  resources: Resources;
  /** Takes the place of the image's user, though not in the sidecars. */
  user?: string;
  /** Further containers on the same loopback, each with these resources but for the GPUs. They end with the sandbox. */
  sidecars?: SandboxImage[];
  /** In the order of the sidecars. */
  sidecarGpus?: (number | undefined)[];
  volumes?: SandboxVolume[];
  /** Aborting it ends the sandbox and fails its pending calls. */
  signal?: AbortSignal;
}

/**
 * A new folder that lasts as long as its sandbox. Unless it starts empty or is in memory, it starts with what an image
 * has at its path: that of the first sidecar which has anything there, or else the sandbox's own.
 */
export interface SandboxVolume {
  /** Container 0 is the sandbox's own, and its sidecars follow. */
  mounts: { container: number; path: string; readOnly?: boolean }[];
  startsEmpty?: boolean;
  /** It is in memory, up to this size, and has one mount. */
  memoryBytes?: number;
}

export type SandboxEvent =
  | { type: "build"; image: string; state: "started" | "finished" }
  /** Sandboxes wait for room, and will start when there is some. */
  | { type: "waiting"; reason: string };

/** Starts sandboxes for one owner, such as a run. Dispose of it after its sandboxes. */
export interface SandboxBackend extends AsyncDisposable {
  /** The engine and its version, for the record. */
  readonly description: string;
  readonly images: ImageSource;
  start(spec: SandboxSpec): Promise<Sandbox>;
  /** Why no sandbox whose containers ask for these numbers of GPUs could start here, with the remedy. */
  whyNoGpus(counts: readonly number[]): Promise<string | undefined>;
  /** Nothing on a cluster, whose own scheduler finds room, or if it cannot be read just now. */
  readHost(): Promise<HostReading | undefined>;
  /** Removes what this owner left behind when it was last killed. */
  removeLeftovers(): Promise<void>;
}

/** A container with no network. Every failure is a `UnitError` whose cause is `sandbox`. */
export interface Sandbox extends AsyncDisposable {
  readonly image: SandboxImage;
  /** How much of its start was spent waiting for room on a cluster. */
  readonly queuedMs?: number;
  /** In the order of the spec's. */
  readonly sidecars: readonly Sandbox[];
  /** Whether no command has been started in it or its sidecars, so that it holds only its image and what was put there. */
  readonly isUnused: boolean;
  /** Writes files by their absolute paths, and gives the folders in `owned` to the image's user. */
  upload(files: readonly FileEntry[], owned?: readonly string[]): Promise<void>;
  /** Makes those of the changes that root can. */
  changeFolders(changes: FolderChanges): Promise<void>;
  /** Runs a command with its stdin closed, as the image's user and with its variables. `stop` kills every process. */
  run(command: Command, stop?: AbortSignal): Promise<CommandResult>;
  /** Kills every process, or only the strays: those whose command has ended. */
  killProcesses(only?: "strays"): Promise<void>;
  hasProcesses(): Promise<boolean>;
  /** Without its sidecars. */
  usage(): Promise<Usage>;
  /** Waits a while for every process to fall idle, as a server does once it has started. */
  settle(): Promise<void>;
  /** Notes the files that Python and pytest run unasked, in and around a workspace. */
  rememberHooks(workspace: string): Promise<void>;
  /** Puts them back, but for paths that end in one of `allowed`, and gives the paths that had changed. */
  restoreHooks(workspace: string, allowed: readonly string[]): Promise<string[]>;
  /** The start of a regular file, or nothing if there is none or it is empty. */
  readFile(path: string, maxBytes: number): Promise<Buffer | undefined>;
  /** A tar archive of a folder's contents, with names such as `./a.txt`. Untrusted, and of any size. */
  archive(folder: string): Readable;
  /** A folder's contents, but for the bytes of those in `known`, as guest/listing.ts sets out. Untrusted, and of any size. */
  report(folder: string, known: Iterable<string>, digestsOnly?: boolean, maxBytes?: number): AsyncIterable<Buffer>;
  /** Unpacks an archive into a folder, which is emptied first unless the archive goes `onTop`. */
  restore(folder: string, archive: Readable, onTop?: boolean): Promise<void>;
  /** Listens on the sandbox's loopback and hands each connection to the host. */
  listen(port: number, onConnection: (connection: Duplex) => void): Promise<void>;
}
