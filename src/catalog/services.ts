import type { TaskImage } from "./task.ts";

/** A further container on the sandbox's loopback, to which its names resolve. It gets no mount or host variable. */
export interface Service {
  name: string;
  aliases?: string[];
  image: TaskImage;
  /** Each replaces the image's own, as in `docker run`. */
  entrypoint?: string[];
  command?: string[];
  workdir?: string;
  user?: string;
  env: Record<string, string>;
  healthCheck?: HealthCheck;
  /** Whether it is a job that must end well before the next service starts. */
  runsOnce?: boolean;
}

/** An MCP server in the sandbox or in a side service. Its tools become the task's. */
export type McpServer = { name: string } & (
  | { transport: "stdio"; argv: string[] }
  | { transport: "http" | "sse"; url: string; headers?: Record<string, string> }
);

/** A command that is repeated until it succeeds. */
export interface HealthCheck {
  argv: string[];
  /** Of one try. */
  timeoutSeconds: number;
  /** For how long it may fail. */
  patienceSeconds: number;
}
