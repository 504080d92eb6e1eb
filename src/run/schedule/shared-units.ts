import { modelDigest } from "../../plan/fingerprint.ts";
import { ignoresModel } from "../../plan/ignores-model.ts";
import type { Plan, Unit } from "../../plan/plan.ts";
import { acrossModels } from "../../plan/shard.ts";
import type { PlanRecord, UnitKey } from "../../results/records.ts";
import { holdsForAnyModel } from "../../results/sharing.ts";
import { sharedState, type UnitState } from "../unit-state.ts";
import type { StoppingRule } from "./stopping-rule.ts";

const groupOf = ({ harness, task, repeat }: Unit) => acrossModels({ harness: harness.name, task: task.id, repeat });

/** Has a harness that ignores its model run once for each task and repeat, and gives that result to every model's unit. */
export class SharedUnits {
  readonly #states: Map<string, UnitState>;
  readonly #planned: Map<string, UnitKey[]>;
  /** By group, the units that wait for another's result. */
  #waiting = new Map<string, Unit[]>();
  /** The groups that turned out to call their model. */
  readonly #callers = new Set<string>();

  constructor({ plan, record, states }: { plan: Plan; record: PlanRecord; states: Map<string, UnitState> }) {
    const harnesses = new Set(plan.harnesses.flatMap(({ name, api }) => (api === "none" ? name : [])));
    this.#states = states;
    this.#planned = Map.groupBy(
      record.units.filter(({ harness }) => harnesses.has(harness)),
      acrossModels,
    );
  }

  /** The units that must run, in order. A further wave holds those that waited in vain, so there is seldom one. */
  *waves(todo: readonly Unit[]): Generator<Unit[]> {
    for (let left = todo; left.length > 0; left = [...this.#waiting.values()].flat()) {
      const sharers = left.filter((unit) => ignoresModel(unit) && !this.#callers.has(groupOf(unit)));
      const followers = Map.groupBy(sharers, groupOf)
        .values()
        .flatMap((group) => {
          // One that has begun goes on, or an error would buy a second draw.
          const fresh = group.filter(({ id }) => !this.#hasRecords(id));
          return fresh.length < group.length ? fresh : fresh.slice(1);
        });
      const waiting = new Set(followers);
      this.#waiting = Map.groupBy(waiting, groupOf);
      yield left.filter((unit) => !waiting.has(unit));
    }
  }

  /** Takes the state in which a unit ended, and gives the units that have ended with it. */
  share(unit: Unit, state: UnitState): [Unit, UnitState][] {
    const group = groupOf(unit);
    if (!holdsForAnyModel(state.history)) {
      if (this.#waiting.has(group)) this.#callers.add(group);
      return [];
    }
    const shared = sharedState(unit.id, state);
    // Those that the filters left out show it too.
    for (const key of this.#planned.get(group) ?? [])
      if (!this.#hasRecords(key.unit)) this.#states.set(key.unit, shared);
    const followers = this.#waiting.get(group) ?? [];
    this.#waiting.delete(group);
    return followers.map((follower) => [follower, shared]);
  }

  #hasRecords(unit: string): boolean {
    return Boolean(this.#states.get(unit)?.attempts);
  }
}

/** A unit that runs for other models is wanted while any of theirs is. The rule would otherwise wait for them to the end. */
export function mindingSharers(rule: StoppingRule): StoppingRule {
  const groups = Map.groupBy(rule.rounds.flat().filter(ignoresModel), groupOf);
  const isWantedByAny = (unit: Unit) => groups.get(groupOf(unit))?.some((each) => !rule.reasonAgainst(each));
  return {
    rounds: rule.rounds,
    record: (unit, state) => rule.record(unit, state),
    reasonAgainst: (unit) => (isWantedByAny(unit) ? undefined : rule.reasonAgainst(unit)),
  };
}

/** Adds the unfinished units whose results these show, where the filters left out their model. */
export function withSources(
  todo: readonly Unit[],
  { entries }: Plan,
  record: PlanRecord,
  states: ReadonlyMap<string, UnitState>,
): Unit[] {
  if (!todo.some(({ id }) => states.get(id)?.sharedFrom)) return [...todo];
  const present = new Set(todo.map(({ id }) => id));
  const models = new Map(entries.map((model) => [model.name, { ...model, digest: modelDigest(model) }]));
  const modelOf = new Map(record.units.map(({ unit, model }) => [unit, models.get(model)]));
  return todo.flatMap((unit) => {
    const id = states.get(unit.id)?.sharedFrom;
    const model = id && !present.has(id) && ignoresModel(unit) && modelOf.get(id);
    if (!model) return unit;
    present.add(id);
    return [{ ...unit, id, model }, unit];
  });
}
