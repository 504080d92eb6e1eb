/** Completes the models that will be called with what their entries leave out. */

import { distance } from "fastest-levenshtein";
import { SELF_REPORTED } from "../../catalog/harnesses/agent/self-reported.ts";
import { auxiliaryModelsOf } from "../../catalog/harnesses/auxiliary-models.ts";
import { accessProblemsOf } from "../../catalog/models/access-fields.ts";
import { lookUp, sellerOf } from "../../catalog/models/catalogue.ts";
import { type Facts, soundFacts } from "../../catalog/models/facts.ts";
import { KNOWN_PROVIDERS } from "../../catalog/models/known-providers.ts";
import {
  type Model,
  type ModelCatalog,
  providerIdOf,
  type RemoteModel,
  writtenFor,
} from "../../catalog/models/model.ts";
import { allOrProblems } from "../../catalog/problems.ts";
import { askServer } from "../../gateway/providers/server-facts.ts";
import { modelDigest } from "../../plan/fingerprint.ts";
import { needsNoModel } from "../../plan/ignores-model.ts";
import type { Plan } from "../../plan/plan.ts";
import type { PlanRecord } from "../../results/records.ts";
import { InputError } from "../../support/errors.ts";
import { judgesCalledBy } from "./preflight.ts";

const FREE = { input: 0, output: 0 };
const MAX_SLIPS = 2;

/** Request fields that buy a model at another price than its usual one, unless they have one of the plain values. */
const PRICING_PARAMS = ["service_tier", "speed", "inference_geo"];
const PLAIN_VALUES: unknown[] = [undefined, null, "auto", "default", "standard", "standard_only", "global"];

export interface FactSources {
  /** The run that these models go on with. */
  saved?: PlanRecord;
  /** Whether servers are asked, and whether they may load a model in order to answer. */
  servers: "unasked" | "asked" | "loading";
}

export async function planWithFacts(plan: Plan, sources: FactSources): Promise<Plan> {
  const complete = await completerFor(calledIn(plan), plan, sources);
  // Even if no harness calls them yet, since a run keeps what its models had at their first start.
  const completeModel = callsModels(plan)
    ? complete
    : await completerFor(plan.models, plan, { ...sources, servers: "unasked" });
  const models = new Map(plan.models.map((model) => [model, completeModel(model)]));
  const units = models.entries().every(([before, after]) => before === after)
    ? plan.units
    : plan.units.map((unit) => ({ ...unit, model: models.get(unit.model) ?? unit.model }));
  const [judges, entries] = [plan.judges.map(complete), plan.entries.map(complete)];
  return { ...plan, models: [...models.values()], judges, entries, units };
}

export async function judgesWithFacts(catalog: ModelCatalog, saved?: PlanRecord): Promise<RemoteModel[]> {
  return catalog.judges.map(await completerFor(catalog.judges, catalog, { saved, servers: "loading" }));
}

export function calledIn(plan: Plan): Model[] {
  const { models, harnesses, tasks, entries } = plan;
  const all = [
    ...(callsModels(plan) ? models : []),
    ...judgesCalledBy(tasks, plan),
    ...harnesses.flatMap((harness) => auxiliaryModelsOf(harness, entries)),
  ];
  return [...new Map(all.map((model) => [keyOf(model), model])).values()];
}

function callsModels({ harnesses }: Plan): boolean {
  return !harnesses.every(needsNoModel);
}

/** As a plan keeps them. */
export function factsByDigest(models: readonly Model[]): PlanRecord["facts"] {
  const entries = models.flatMap((model) => (model.facts ? [[digestOf(model), model.facts]] : []));
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

function digestOf(model: Model & { digest?: string }): string {
  return model.digest ?? modelDigest(model);
}

/** In a replay, a recorded model may have the name of today's judge. */
function keyOf(model: Model): string {
  return `${model.name} ${digestOf(model)}`;
}

async function completerFor(models: readonly Model[], catalog: ModelCatalog, sources: FactSources) {
  const found = new Map<string, Facts>();
  // A recorded model comes with its facts.
  const open = models.filter(({ name, facts }) => !facts && name !== SELF_REPORTED);
  const remote = open.filter((model) => model.api !== "scripted");
  // One at a time on each server, which may unload a model to load the next.
  const inTurn = async (group: RemoteModel[]) => {
    for (const model of group) {
      const written = writtenFor(catalog, model.name);
      const all = await factsOf(model, sources, { isWord: !written });
      const { source, ...left } = leftOpenBy(model, all, { setsImages: written?.images !== undefined });
      if (Object.keys(left).length > 0) found.set(keyOf(model), { source, ...left });
      else if (model.provider || sellerOf(model)) found.set(keyOf(model), {});
    }
  };
  await allOrProblems([...Map.groupBy(remote, providerIdOf).values()].map(inTurn));
  return <Each extends Model>(model: Each): Each => {
    const facts = found.get(keyOf(model));
    return facts ? { ...model, price: model.price ?? facts.price, images: facts.images ?? model.images, facts } : model;
  };
}

async function factsOf(model: RemoteModel, { saved, servers }: FactSources, { isWord }: { isWord: boolean }) {
  const kept = keptIn(saved, digestOf(model));
  const seller = sellerOf(model);
  const listed = seller && (await lookUp(seller, model.model));
  const isWorthAsking = seller
    ? seller === "openrouter" && !(kept ?? listed?.facts)?.price
    : model.api.startsWith("openai") && !model.cloud && !model.context_window;
  // With such a problem, the run is about to be refused.
  const isAsked = isWorthAsking && servers !== "unasked" && [...accessProblemsOf(model)].length === 0;
  const told = isAsked ? await askServer(model, { mayLoad: servers === "loading" }) : undefined;
  if (isWord && !kept && !listed?.facts && !told?.facts) {
    refuseSlip(model, [...(listed?.names ?? []), ...(told?.names ?? [])]);
  }

  if (!seller) {
    // Asked at each start, since restarting the server with a larger window is the remedy for a small one.
    const isSelfHosted = model.provider && KNOWN_PROVIDERS[model.provider].isSelfHosted;
    return { ...(told?.facts ?? kept), price: isSelfHosted ? FREE : undefined };
  }
  const fresh: Facts = { ...listed?.facts, ...told?.facts };
  // A run goes on as it began. A price that it lacked can only make costs known.
  return kept ? { source: fresh.source, price: fresh.price, ...kept } : fresh;
}

/** Undefined if the run has not had this model. */
function keptIn(saved: PlanRecord | undefined, digest: string): Facts | undefined {
  const kept = saved?.facts?.[digest];
  return kept || saved?.models.some((model) => model.digest === digest) ? soundFacts(kept) : undefined;
}

/** Without those that the entry overrides. */
function leftOpenBy(model: RemoteModel, facts: Facts, { setsImages }: { setsImages: boolean }): Facts {
  const paysUsualPrice = PRICING_PARAMS.every((name) => PLAIN_VALUES.includes(model.params[name]));
  return soundFacts({
    source: facts.source,
    price: !model.price && paysUsualPrice && facts.price,
    context_window: !model.context_window && facts.context_window,
    max_output_tokens: !model.max_output_tokens && facts.max_output_tokens,
    images: setsImages || facts.images,
  });
}

/** A new model has new numbers or a new word in its name. One that is a letter or a dot away from a known one is a slip. */
function refuseSlip({ name, model, provider }: RemoteModel, known: readonly string[]): void {
  const digitsOf = (text: string) => text.replace(/\D/g, "");
  const slipsTo = (other: string) => distance(model.toLowerCase(), other.toLowerCase());
  const [meant] = known
    .filter((other) => digitsOf(other) === digitsOf(model) && slipsTo(other) <= MAX_SLIPS)
    .sort((a, b) => slipsTo(a) - slipsTo(b));
  if (meant === undefined) return;
  throw new InputError(
    `${name}: no such model is known. Did you mean "${provider}/${meant}"? ` +
      `To run it as typed, add "${name}: {}" under \`models\` in models.yaml.`,
  );
}
