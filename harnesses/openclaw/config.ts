/** Prints OpenClaw's configuration for one unit. Whatever is left out keeps OpenClaw's default. */
const { env } = process;

/** Time spent waiting on a provider is not the agent's, so no limit derived from the task's would be safe. */
const A_WEEK_IN_SECONDS = 604_800;

const model = {
  id: env.MATRIX_MODEL,
  name: env.MATRIX_MODEL,
  input: env.MATRIX_MODEL_IMAGES === "0" ? ["text"] : ["text", "image"],
  contextWindow: Number(env.MATRIX_CONTEXT_WINDOW) || undefined,
  maxTokens: Number(env.MATRIX_MAX_OUTPUT_TOKENS) || undefined,
};

const config = {
  models: {
    catalogRefresh: { enabled: false },
    providers: {
      matrix: {
        api: "openai-completions",
        baseUrl: env.OPENAI_BASE_URL,
        apiKey: env.OPENAI_API_KEY,
        timeoutSeconds: A_WEEK_IN_SECONDS,
        models: [model],
      },
    },
  },
  agents: { defaults: { model: { primary: `matrix/${model.id}` } } },
  tools: {
    // It takes PATH from a login shell, which would drop the folders that the task's image adds.
    exec: { timeoutSeconds: A_WEEK_IN_SECONDS, pathPrepend: env.PATH?.split(":") },
    // A sandbox has no DNS, and the gateway checks each address itself.
    web: { fetch: { useTrustedEnvProxy: true } },
  },
  mcp: env.MATRIX_MCP_URL && {
    servers: {
      matrix: { url: env.MATRIX_MCP_URL, transport: "streamable-http", requestTimeoutMs: A_WEEK_IN_SECONDS * 1000 },
    },
  },
  update: { checkOnStart: false },
};

console.log(JSON.stringify(config));
