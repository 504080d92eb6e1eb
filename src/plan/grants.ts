import { isAbsolute } from "node:path";
import type { AccessRequest, HostVariable, NetworkRequest } from "../catalog/access/access.ts";
import { covers, hostPatternOf, isLocalName, isPublicAddress } from "../catalog/access/host-pattern.ts";
import { insistsOnJudge, judgeVariablesIn, roleOf } from "../catalog/access/judge-variables.ts";
import { isWithin, realOf } from "../catalog/files/own-folder.ts";
import type { Harness } from "../catalog/harnesses/harness.ts";
import type { Model } from "../catalog/models/model.ts";
import { type Environment, type Inspection, stepsOf, type Task } from "../catalog/tasks/task.ts";
import { WEB_FETCH, webSearchTool } from "../catalog/tasks/tools.ts";
import type { Tags } from "../catalog/yaml/fields.ts";
import { modelDigest } from "./fingerprint.ts";
import type { BuildGrants, Grants } from "./grant-flags.ts";

export type { BuildGrants, Grants };

/** Takes the grants out of a command's flags. */
export function splitGrants<Flags extends Grants>(flags: Flags) {
  const { allowNetwork, allowEnv, allowRead, sealed, webFetch, webSearch, webCache, ...rest } = flags;
  const { allowBuildNetwork, trustBuilds, ...others } = rest;
  return {
    grants: { allowNetwork, allowEnv, allowRead, sealed, webFetch, webSearch, webCache, ...buildGrantsOf(flags) },
    ...others,
  };
}

export function buildGrantsOf({ allowBuildNetwork, trustBuilds }: BuildGrants = {}): BuildGrants {
  return { allowBuildNetwork, trustBuilds };
}

export interface NetworkRules {
  /** Any host, at a public address. */
  public: boolean;
  /** These hosts, at a public address. */
  hosts: string[];
  /** These hosts at any address, because the user listed them. */
  listed: string[];
  /** Its HTTP and HTTPS pass the run's web cache. */
  cached?: true;
}

/** What was both asked for and granted. */
export interface Access {
  network?: NetworkRules;
  variables: HostVariable[];
  /** Of an inspection that may call the judge. */
  judgeEnv?: HostVariable[];
}

type Asker = AccessRequest & { tags: Tags };

/** `access` is absent from one that asks for nothing. It counts in a digest, so unlike conditions never share a run. */
export type Granted<Definition> = Definition & { access?: Access };

export type GrantedTask = Granted<Task> & {
  /** The digest of the judge that its inspections or services call. It acts during the attempt, so it is part of the task. */
  sandboxJudge?: string;
};

/** Of a panel, the first judge is the one that sandboxes call. */
export function grantToTask(asked: Task, grants: Grants, [judge]: readonly Model[] = []): GrantedTask {
  const sandboxJudge = judge && judgeRequestsOf(asked, grants).length > 0 ? modelDigest(judge) : undefined;
  const task = {
    ...grantToInspection(asked, grants, judge),
    steps: asked.steps?.map((step) => grantToInspection(step, grants, judge)),
    ...(sandboxJudge && { sandboxJudge }),
    environment: judge ? asked.environment : withoutJudgeEnv(asked.environment),
  };
  const isOpen = Object.entries(task.tags).some(
    ([key, values]) => key.toLowerCase() === "environment" && values.some((value) => /^open(\/|$)/i.test(value)),
  );
  const granted = grantTo(isOpen ? { ...task, network: task.network ?? "public" } : task, grants);
  if (granted.network && grants.sealed) return { ...granted, tags: { ...granted.tags, environment: ["sealed"] } };

  const rules = granted.access?.network;
  const webTools = [
    ...(rules?.public && grants.webSearch ? [webSearchTool(grants.webSearch)] : []),
    ...(rules && grants.webFetch ? [WEB_FETCH] : []),
  ].filter(({ name }) => !task.tools?.some((own) => own.name === name));
  return webTools.length > 0 ? { ...granted, tools: [...(task.tools ?? []), ...webTools] } : granted;
}

/** An inspection has a grant of its own, which its agent does not share. It looks at things as they are now. */
function grantToInspection<Holder extends Pick<Task, "inspection">>(
  holder: Holder,
  grants: Grants,
  judge?: Model,
): Holder {
  if (!holder.inspection) return holder;
  const { access } = grantTo({ ...holder.inspection, tags: {} }, { ...grants, webCache: false });
  const judgeEnv = judge && judgeEnvOf(holder.inspection, grants);
  return {
    ...holder,
    inspection: { ...holder.inspection, access: judgeEnv ? { variables: [], ...access, judgeEnv } : access },
  };
}

/** A request that nothing meets must not change a digest. */
function withoutJudgeEnv(environment: Environment): Environment {
  return { ...environment, services: environment.services?.map(({ judgeEnv, ...service }) => service) };
}

/** An inspection that asks the host for a model's key gets the judge instead, unless the user grants it a real key. */
function judgeEnvOf({ judgeEnv, hostEnv }: Inspection, { allowEnv = [] }: Grants): HostVariable[] | undefined {
  const asked = judgeVariablesIn(hostEnv);
  const hasOwnKey = asked?.some((variable) => roleOf(variable) === "key" && allowEnv.includes(variable.name));
  return judgeEnv ?? (hasOwnKey ? undefined : asked);
}

/** The variables of each of its inspections and services that would call the judge. */
function judgeRequestsOf(task: Task, grants: Grants): HostVariable[][] {
  return [
    ...stepsOf(task).map(({ inspection }) => inspection && judgeEnvOf(inspection, grants)),
    ...(task.environment.services ?? []).map(({ judgeEnv }) => judgeEnv),
  ].filter((request) => request !== undefined);
}

/** Whether it cannot run without a judge for its sandboxes to call. */
export function needsSandboxJudge(task: Task, grants: Grants): boolean {
  return judgeRequestsOf(task, grants).some(insistsOnJudge);
}

export function grantTo<Definition extends Asker>(asker: Definition, grants: Grants): Granted<Definition> {
  if (!asker.network && !asker.hostEnv) return asker;
  const variables = (asker.hostEnv ?? []).filter(({ name }) => grants.allowEnv?.includes(name));
  if (!asker.network) return { ...asker, access: { variables } };
  const cached = grants.webCache && !grants.sealed ? ({ cached: true } as const) : undefined;
  const network = grants.sealed ? undefined : { ...rulesFor(asker.network, grants), ...cached };
  const reach = !network ? "sealed" : network.public ? "public" : "allowlist";
  const tags = { ...asker.tags, network: [reach], ...(cached && { web_cache: ["on"] }) };
  return { ...asker, access: { network, variables }, tags };
}

/** What it needs and has not been given, as the values of each flag. */
export function missingGrants({ network, hostEnv = [] }: AccessRequest, grants: Grants) {
  // What an open task needs a key for, it cannot reach when sealed.
  if (network && grants.sealed) return { allowNetwork: [], allowEnv: [] };
  const isMet = (request: NetworkRequest) => {
    const rules = rulesFor(request, grants);
    return rules.public || rules.hosts.length + rules.listed.length > 0;
  };
  const wanted = network === "public" ? ["public"] : (network ?? []);
  return {
    allowNetwork: wanted.filter((host) => !isMet(network === "public" ? network : [host])),
    allowEnv: hostEnv
      .filter(({ name, required }) => required && !grants.allowEnv?.includes(name))
      .map(({ name }) => name),
  };
}

/** The same for a task and its inspections together. */
export function missingForTask(task: Task, grants: Grants) {
  const inspections = stepsOf(task).flatMap(({ inspection }) => inspection ?? []);
  // Even when sealed, an inspection needs its variables: one that failed for want of them would score the agent 0.
  const askers = [
    // An imported task may list its services' variables among its own.
    {
      ...task,
      hostEnv: without(
        task.hostEnv,
        task.environment.services?.flatMap(({ judgeEnv = [] }) => judgeEnv),
      ),
    },
    ...inspections.flatMap((inspection) => [
      { network: inspection.network },
      { hostEnv: without(inspection.hostEnv, judgeEnvOf(inspection, grants)) },
    ]),
  ];
  const missing = askers.map((asker) => missingGrants(asker, grants));
  const all = (flag: "allowNetwork" | "allowEnv") => [...new Set(missing.flatMap((each) => each[flag]))];
  return { allowNetwork: all("allowNetwork"), allowEnv: all("allowEnv") };
}

function without(asked: readonly HostVariable[] = [], met: readonly HostVariable[] = []): HostVariable[] {
  return asked.filter(({ name }) => !met.some((other) => other.name === name));
}

/** A unit has what its task and its harness have together. */
export function accessOf(...holders: Granted<object>[]): Access {
  const rules = holders.flatMap(({ access }) => access?.network ?? []);
  const network = {
    public: rules.some((each) => each.public),
    hosts: rules.flatMap(({ hosts }) => hosts),
    listed: rules.flatMap(({ listed }) => listed),
    ...(rules.some(({ cached }) => cached) && { cached: true as const }),
  };
  return { ...(rules.length > 0 && { network }), variables: holders.flatMap(({ access }) => access?.variables ?? []) };
}

/** By their names in the sandbox. */
export function valuesOf(variables: readonly HostVariable[]): Record<string, string> {
  return Object.fromEntries(variables.map(({ name, as = name }) => [as, process.env[name] ?? ""]));
}

/** The flags that grant the same again, ready for a shell. */
export function flagsOf(grants: Grants): string[] {
  const { allowNetwork = [], allowEnv = [], allowRead = [], trustBuilds, sealed, webFetch, webSearch = "" } = grants;
  const flag = (name: string, value: string) =>
    value && `${name} ${/^[\w.,:/-]+$/.test(value) ? value : `'${value.replaceAll("'", "'\\''")}'`}`;
  return [
    flag("--allow-network", allowNetwork.join()),
    flag("--allow-env", allowEnv.join()),
    ...allowRead.map((folder) => flag("--allow-read", folder)),
    grants.allowBuildNetwork ? "--allow-build-network" : "",
    trustBuilds ? "--trust-builds" : "",
    sealed ? "--sealed" : "",
    webFetch ? "--web-fetch" : "",
    flag("--web-search", webSearch),
    grants.webCache ? "--web-cache" : "",
  ].filter(Boolean);
}

function rulesFor(request: NetworkRequest, { allowNetwork = [] }: Grants): NetworkRules {
  const isPublic = allowNetwork.includes("public");
  const listed = allowNetwork.filter((host) => host !== "public");
  if (request === "public") return { public: isPublic, hosts: [], listed: distinct(listed) };

  const within = (hosts: string[]) => (host: string) =>
    hosts.some((other) => covers(hostPatternOf(other), hostPatternOf(host)));
  return {
    public: false,
    hosts: isPublic ? distinct(request.filter(mayBePublic)) : [],
    listed: distinct([...request.filter(within(listed)), ...listed.filter(within(request))]),
  };
}

function mayBePublic(host: string): boolean {
  const pattern = hostPatternOf(host);
  return "address" in pattern ? isPublicAddress(pattern.address) : !isLocalName(pattern.name);
}

function distinct(hosts: string[]): string[] {
  return [...new Set(hosts)].sort();
}

/** The folder or private repository that a harness takes its agent from, if that needs a grant and has none. */
export function ungrantedSource({ agent }: Harness, { allowRead = [] }: Grants): string | undefined {
  const source = agent?.guardedSource;
  if (!source) return undefined;
  const covers = (granted: string) => granted === source || (isAbsolute(source) && isWithin(realOf(granted), source));
  return allowRead.some(covers) ? undefined : source;
}
