import { existsSync } from "node:fs";
import * as z from "zod";
import { tagsField } from "../../catalog/yaml/fields.ts";
import { YamlFile } from "../../catalog/yaml/yaml-file.ts";
import { InputError, messageOf } from "../../support/errors.ts";
import type { GatePolicy } from "../compare/gate.ts";
import type { Measure } from "../measures.ts";
import { knownMeasure } from "./known-measures.ts";

export const gateFile = z.strictObject({
  regressions: z.enum(["warn", "fail"]).default("warn"),
  floors: z
    .array(
      z.strictObject({
        measure: z.string().default("score"),
        min: z.number().nonnegative().optional(),
        max: z.number().nonnegative().optional(),
        where: tagsField,
      }),
    )
    .default([]),
});

export function readGatePolicy(path: string | undefined): GatePolicy {
  if (path && !existsSync(path)) throw new InputError(`--gate: there is no file at ${path}. Check the path.`);
  const file = path ? YamlFile.read(path) : new YamlFile("gate.yaml", "");
  const { regressions, floors } = file.parse(gateFile);
  return {
    regressions,
    floors: floors.map(({ where, ...floor }, index) => {
      const refusal = (message: string) => file.errorAt(["floors", index], message);
      let measure: Measure;
      try {
        measure = knownMeasure(floor.measure);
      } catch (error) {
        throw refusal(messageOf(error));
      }
      const { min, max } = floor;
      if (min === undefined && max === undefined) throw refusal("sets no bound. Add min or max.");
      if (min !== undefined && max !== undefined && min > max) throw refusal("min is above max. Swap them.");
      if (measure.scale === "share" && Math.max(min ?? 0, max ?? 0) > 1) {
        throw refusal(`${measure.name} runs from 0 to 1. Write 80% as 0.8.`);
      }
      return { ...floor, where: Object.entries(where).map(([dimension, values]) => ({ dimension, values })) };
    }),
  };
}
