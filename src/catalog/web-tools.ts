import type { TaskTool } from "./task-tools.ts";

export const BRAVE_KEY_VARIABLE = "BRAVE_API_KEY";

export const WEB_FETCH: TaskTool = {
  name: "web_fetch",
  description: "Fetch a web page as text. A long page comes in parts.",
  parameters: {
    type: "object",
    properties: {
      url: { type: "string", description: "An http or https address." },
      offset: { type: "integer", minimum: 0, description: "The character to start from." },
    },
    required: ["url"],
  },
  forbidden: false,
  replies: [],
  web: { kind: "fetch" },
};

export function webSearchTool(engine: string): TaskTool {
  return {
    name: "web_search",
    description: "Search the web, for the title, address and an excerpt of up to 10 pages.",
    parameters: { type: "object", properties: { query: { type: "string", minLength: 1 } }, required: ["query"] },
    forbidden: false,
    replies: [],
    web: { kind: "search", engine },
  };
}
