/** What host and guest say to each other, over the sandbox's stdio. Each request has a stream of its own. */

export interface Command {
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
  /** `name`, `uid`, `name:group` or `uid:gid`. */
  user?: string;
  /** Stopping it kills only what it started, instead of every process. */
  stopsAlone?: boolean;
  /** Stopping it then spares what it put in the background or detached. */
  sparesBackground?: boolean;
  /** A host that is out of disk or memory is then reported in its result. Otherwise that is an error. */
  reportsShortage?: boolean;
  /** It is stopped once the sandbox has written more than this since its start, and not removed it. */
  diskLimitBytes?: number;
}

/** A sandbox took more disk than its command's limit, or more than an engine that was low on disk had left. */
export interface DiskStop {
  reason: "limit" | "shortage";
  /** What it held then. */
  bytes: number;
}

/** The head and tail of what a command printed. */
export interface Output {
  text: string;
  bytes: number;
  truncated: boolean;
}

export interface CommandResult {
  /** 128 plus the signal's number if a signal ended it. */
  exitCode: number;
  /** Whether it was still running when the host stopped it. */
  stopped: boolean;
  /** Whether the kernel killed any process for want of memory while it ran. */
  outOfMemory: boolean;
  /** Whether the engine's disk was full while it ran, which stops it. */
  diskFull: boolean;
  diskStop?: DiskStop;
  /** Whether a process of this sandbox has been killed for the host's want of memory, below its own limit. That stops it too. */
  hostOutOfMemory: boolean;
  /** Processor time that the sandbox was ready to use while it ran, and did not get. */
  starvedMs: number;
  stdout: Output;
  stderr: Output;
}

/** What a sandbox's processes hold at one moment. */
export interface Usage {
  memoryBytes: number;
  /** Those that are running, or waiting for a processor or the disk. */
  busyThreads: number;
}

/** The machine on which sandboxes run, at one moment, with all else that runs there. */
export interface HostReading {
  cores: number;
  /** Those that are running, or waiting for a processor. */
  readyThreads: number;
  memoryBytes: number;
  /** Counts the cached files that the kernel can drop. */
  freeMemoryBytes: number;
  diskBytes: number;
  freeDiskBytes: number;
}

/** What to remove, with all that it holds, and then the folders to make, with their parents. */
export interface FolderChanges {
  remove?: readonly string[];
  make?: readonly { path: string; owner?: string; mode?: number }[];
}

/** The arguments of each operation. */
export interface Operations {
  /** The body is a `Report` of each file, with its absolute path. */
  write: { user?: string; owned: readonly string[] };
  /** The body is a tar archive. */
  unpack: { folder: string; replace: boolean; user?: string };
  /** The body is a `Command` as JSON, which may be too long for an argument. Ending the body kills it. The reply is a `CommandResult`. */
  run: { commandBytes: number; cpus: number };
  /** `strays` are the processes that outlived their commands. */
  kill: { only?: "strays" };
  /** The reply is the number of processes that commands have started and that are still there. */
  count: Record<string, never>;
  ping: Record<string, never>;
  settle: Record<string, never>;
  folders: FolderChanges;
  /** The reply is a `Usage`. */
  usage: Record<string, never>;
  /** The reply is a `HostReading`. */
  host: Record<string, never>;
  remember_hooks: { workspace: string };
  /** The reply lists paths that had changed, separated by NUL. */
  restore_hooks: { workspace: string; allowed: readonly string[] };
  /** The reply is empty if the path is not a regular file. */
  read: { path: string; maxBytes: number };
  archive: { folder: string };
  /** The body is what the host knows of the folder, and the reply how it is now. See listing.ts. */
  report: { folder: string; digestsOnly?: boolean; maxBytes?: number };
  listen: { port: number };
  /** Begins when a connection arrives, whose bytes the stream then carries. */
  accept: { port: number };
}

/** It opens a stream, as JSON, which leaves the body free for bytes. */
export interface Request<Name extends keyof Operations = keyof Operations> {
  operation: Name;
  args: Operations[Name];
}

/** With less than this free, a disk of that size is low: no unit starts, and sandboxes that write much are stopped. */
export function lowDiskBytes(totalBytes: number): number {
  return Math.min(2 * 2 ** 30, totalBytes / 8);
}

export const HOST_OUT_OF_MEMORY =
  "the host ran out of memory and killed a process that was within its sandbox's limit. Resume, with a lower --concurrency";

/** A tar archive with nothing in it. */
export const EMPTY_ARCHIVE = Buffer.alloc(1024);

/** Of each output stream, half from its start and half from its end. */
export const KEPT_OUTPUT_BYTES = 64 * 1024;
