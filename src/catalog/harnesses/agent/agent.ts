import * as z from "zod";
import { isLoopbackAddress } from "../../access/host-pattern.ts";
import { gitFields } from "../../files/git-folder.ts";
import { innerPathField } from "../../yaml/fields.ts";
import { mappingField, namesIn } from "./mapping.ts";

const WAYS = ["subprocess", "python", "http", "langgraph", "pydantic_ai"] as const;

type Way = (typeof WAYS)[number];

const commandField = z.string().trim().min(1).max(30_000);

const entryField = z
  .string()
  .trim()
  .regex(/^([\w.]+|[^:\s]+\.py)(:[\w.]+)?$/, "expected module:name or path/to/file.py:name, such as my_agent.main:run");

const urlField = z
  .url({ protocol: /^https?$/, error: "expected an address such as http://127.0.0.1:8000/run" })
  .regex(/^(?![^/]*\/\/[^/]*@)/, "must not hold a password. Use `headers` with a variable from `host_env`");

const agentKeys = z
  .strictObject({
    subprocess: commandField,
    python: entryField,
    http: urlField,
    langgraph: entryField,
    pydantic_ai: entryField,

    folder: z.string().min(1),
    ...gitFields,
    include_ignored: z.array(innerPathField),
    dependencies: z.array(innerPathField),
    extras: z.array(z.string()),

    input: mappingField.refine(
      (mapping) => namesIn(mapping).some((name) => ["input", "prompt", "payload"].includes(name)),
      "never passes the task on. Put $input or $prompt in it",
    ),
    output: z.string().trim().min(1),
    start: commandField,
    headers: z.record(z.string().regex(/^[\w-]+$/, "expected the name of a header"), z.string()),
    context: mappingField,
    config: mappingField,
    deps: mappingField,
    deps_factory: entryField,
  })
  .partial();

type AgentKeys = z.output<typeof agentKeys>;

/** A user's own agent: how it is called, where its code is, and how a task maps to it. */
export type Agent = Omit<AgentKeys, Way> & {
  way: Way;
  /** A command, an entry point or an address. */
  target: string;
};

const ONLY_FOR = {
  start: "http",
  headers: "http",
  context: "langgraph",
  config: "langgraph",
  deps: "pydantic_ai",
  deps_factory: "pydantic_ai",
};
const SOURCE_KEYS = ["folder", "git", "subfolder", "dependencies", "extras"] as const;

/** Of the names for loopback, a sandbox resolves only the plain one. */
function isInSandbox(url: URL | null): boolean {
  return url?.protocol === "http:" && (url.hostname === "localhost" || isLoopbackAddress(url.hostname));
}

/** The `agent` key of harness.yaml. */
export const agentField = agentKeys.transform((keys, context): Agent => {
  const { subprocess, python, http, langgraph, pydantic_ai, ...settings } = keys;
  const refuse = (key: string | undefined, message: string) =>
    context.addIssue({ code: "custom", path: key ? [key] : [], message });
  const [way, other] = WAYS.filter((name) => name in keys);
  if (!way || other) {
    refuse(other, `needs exactly one of ${WAYS.join(", ")}`);
    return z.NEVER;
  }
  const agent = { ...settings, way, target: keys[way] ?? "" };

  for (const [key, owner] of Object.entries(ONLY_FOR)) {
    if (key in keys && way !== owner) refuse(key, `is only for ${owner}. Remove it`);
  }
  if (agent.deps_factory && "deps" in keys) refuse("deps", "cannot go with deps_factory. Keep one of the two");
  if (agent.git && agent.folder) refuse("folder", "cannot go with git. For a folder of the repository, use subfolder");
  if (agent.include_ignored && (agent.git || !isElsewhere(agent)))
    refuse("include_ignored", "is only for a folder. For the harness's own files, write it beside `agent`");
  if (agent.git && !agent.commit)
    refuse("commit", "is missing. Add the commit to run, so that results can be repeated");
  if (agent.commit && !agent.git) refuse("git", "is missing. Add the repository that holds the commit");
  if (agent.start && !isInSandbox(URL.parse(agent.target))) {
    refuse("http", "a service with `start` runs in the sandbox. Give its address as http://127.0.0.1:PORT/PATH");
  }
  if (isOutside(agent) && SOURCE_KEYS.some((key) => key in keys)) {
    refuse("start", "is missing. Add the command that starts this code, or for an outside service name no code");
  }
  return agent;
});

/** A service that runs elsewhere, on a model of its own, so that all we know of its work is what it says. */
export function isOutside(agent: Agent | undefined): boolean {
  return agent?.way === "http" && agent.start === undefined;
}

/** Whether its code is other than the harness's own folder. */
export function isElsewhere({ folder, git, subfolder }: Agent): boolean {
  return Boolean(folder || git || subfolder);
}
