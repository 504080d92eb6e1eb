/** What host and guest say to each other, as HTTP/2 requests over the sandbox's stdio. */

export interface Command {
  argv: string[];
  cwd: string;
  env?: Record<string, string>;
  /** `name`, `uid`, `name:group` or `uid:gid`. */
  user?: string;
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
  /** Whether the kernel killed any process for want of memory while it ran. */
  outOfMemory: boolean;
  stdout: Output;
  stderr: Output;
}
