import * as z from "zod";

/** The bridge connects to this port of the sandbox's loopback. Each side then sends lines of JSON. */
export const BRIDGE_PORT = 29171;
export const SERVERS_VARIABLE = "MATRIX_MCP_SERVERS";

/** The bridge's first line. */
export const toolList = z
  .array(
    z.object({
      server: z.string(),
      name: z.string(),
      description: z.string(),
      parameters: z.record(z.string(), z.json()),
    }),
  )
  .max(500);

export interface ToolRequest {
  id: number;
  server: string;
  name: string;
  input: Record<string, unknown>;
}

export const toolReply = z.object({ id: z.int(), result: z.string(), failed: z.boolean() });
