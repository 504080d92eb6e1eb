export interface TaskTool {
  name: string;
  description: string;
  parameters: Record<string, unknown>;
}

const TOOLS_URL = process.env.MATRIX_TOOLS_URL;

export async function listTaskTools(): Promise<TaskTool[]> {
  if (!TOOLS_URL) return [];
  const tools = (await (await fetch(TOOLS_URL)).json()) as TaskTool[];
  return tools.map(({ name, description, parameters }) => ({ name, description, parameters }));
}

/** The arguments go as the model wrote them, so that the gateway records a malformed call too. */
export async function callTaskTool(name: string, json: string): Promise<string> {
  const response = await fetch(`${TOOLS_URL}/${name}`, { method: "POST", body: json });
  if (!response.ok) throw new Error(await response.text());
  const { result, failed } = (await response.json()) as { result: string; failed: boolean };
  if (failed) throw new Error(result);
  return result;
}
