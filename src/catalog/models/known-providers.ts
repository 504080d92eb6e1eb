import type { Api } from "../../gateway/protocols/protocols.ts";

export interface KnownProvider {
  /** Its best protocol, where that is not `openai-chat`. */
  api?: Api;
  url: string;
  /** The variables for its key and for another address. The first that is set counts. */
  keys: string[];
  urls: string[];
  /** Its own client takes an address without the path of `url`, and adds that. */
  addsPath?: true;
  /** The user runs it, so it needs no key, sends no bill, and may serve any weights under any name. */
  isSelfHosted?: true;
}

/** With the variables that most tools read for it. */
function hosted(prefix: string, url: string, more: Partial<KnownProvider> = {}): KnownProvider {
  return { url, keys: [`${prefix}_API_KEY`], urls: [`${prefix}_BASE_URL`], ...more };
}

function selfHosted(prefix: string, port: number, more: Partial<KnownProvider> = {}): KnownProvider {
  return hosted(prefix, `http://localhost:${port}/v1`, { isSelfHosted: true, ...more });
}

/** By the first part of a word such as `anthropic/claude-opus-5-5`. */
export const KNOWN_PROVIDERS = {
  openai: hosted("OPENAI", "https://api.openai.com/v1", { api: "openai-responses" }),
  anthropic: hosted("ANTHROPIC", "https://api.anthropic.com/v1", { api: "anthropic", addsPath: true }),
  gemini: hosted("GEMINI", "https://generativelanguage.googleapis.com/v1beta", {
    api: "gemini",
    keys: ["GEMINI_API_KEY", "GOOGLE_API_KEY"],
    urls: ["GOOGLE_GEMINI_BASE_URL"],
    addsPath: true,
  }),
  deepseek: hosted("DEEPSEEK", "https://api.deepseek.com/v1"),
  dashscope: hosted("DASHSCOPE", "https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
  mistral: hosted("MISTRAL", "https://api.mistral.ai/v1", { addsPath: true }),
  openrouter: hosted("OPENROUTER", "https://openrouter.ai/api/v1"),
  xai: hosted("XAI", "https://api.x.ai/v1", { api: "openai-responses" }),
  moonshot: hosted("MOONSHOT", "https://api.moonshot.ai/v1"),
  groq: hosted("GROQ", "https://api.groq.com/openai/v1", { addsPath: true }),
  cerebras: hosted("CEREBRAS", "https://api.cerebras.ai/v1", { addsPath: true }),
  together: hosted("TOGETHER", "https://api.together.ai/v1"),
  fireworks: hosted("FIREWORKS", "https://api.fireworks.ai/inference/v1"),
  vllm: selfHosted("VLLM", 8000),
  sglang: selfHosted("SGLANG", 30000),
  ollama: selfHosted("OLLAMA", 11434, { urls: ["OLLAMA_BASE_URL", "OLLAMA_HOST"], addsPath: true }),
  "llama-cpp": selfHosted("LLAMA_CPP", 8080, { keys: ["LLAMA_API_KEY"] }),
  "lm-studio": selfHosted("LM_STUDIO", 1234, { keys: ["LM_API_TOKEN"] }),
};

export type ProviderName = keyof typeof KNOWN_PROVIDERS;

export function isProviderName(name: string): name is ProviderName {
  return Object.hasOwn(KNOWN_PROVIDERS, name);
}

function firstSet(variables: readonly string[]): string | undefined {
  return variables.find((name) => process.env[name]?.trim());
}

export function keyVariableOf({ keys, isSelfHosted }: KnownProvider): string | undefined {
  return firstSet(keys) ?? (isSelfHosted ? undefined : keys[0]);
}

/** Where it is for this user, and the variable that says so. What is no address stays as it is, to be refused. */
export function addressOf(provider: KnownProvider): { url: string; variable?: string } {
  const variable = firstSet(provider.urls);
  if (!variable) return { url: provider.url };
  const usual = new URL(provider.url);
  const typed = process.env[variable]?.trim() ?? "";
  const url = URL.parse(provider.isSelfHosted ? asAddress(typed, usual) : typed);
  if (!url) return { url: typed, variable };
  const path = url.pathname.replace(/\/+$/, "");
  const lacksPath = path === "" || (provider.addsPath && !/\/v\d\w*$/.test(path));
  url.pathname = lacksPath ? path + usual.pathname : path;
  return { url: url.href, variable };
}

/** `OLLAMA_HOST` also tells the server where to listen, as in `0.0.0.0` or `:8080`. */
function asAddress(typed: string, usual: URL): string {
  const whole = typed.includes("://")
    ? typed
    : `http://${typed.replace(/^[^/]*/, (host) => (/:\d+$/.test(host) ? host : `${host}:${usual.port}`))}`;
  return whole.replace(/\/\/(0\.0\.0\.0|\[::\]|)(?=:|\/|$)/, `//${usual.hostname}`);
}
