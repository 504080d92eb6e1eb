import { type Json, numberOf, objectOf, objectsOf, stringOf, stringsOf } from "../../support/json.ts";
import type { Tool } from "../protocols/conversation.ts";
import { kindOfTool } from "../record/tool-kinds.ts";

const COMMAND_FIELDS = ["command", "cmd", "commands", "script"];
const PATIENCE_SECONDS = 600;

/** The offered tool that runs shell commands, and the arguments that make it run one. */
export interface ShellTool {
  name: string;
  argumentsFor(command: string): Json;
}

export function findShellTool(tools: readonly Tool[], workspace: string): ShellTool | undefined {
  for (const { name, parameters } of tools.filter((tool) => !tool.form && kindOfTool(tool.name) === "shell")) {
    const properties = objectOf(parameters.properties);
    const field = COMMAND_FIELDS.find((candidate) => candidate in properties);
    if (!field) continue;
    const required = stringsOf(parameters.required);
    const others = Object.entries(properties).flatMap(([key, schema]) => {
      const value = patienceFor(key, objectOf(schema));
      if (value !== undefined) return [[key, value]];
      return required.includes(key) ? [[key, fill(key, objectOf(schema), workspace)]] : [];
    });
    const isList = typesOf(objectOf(properties[field]))[0] === "array";
    const asList = (command: string) => (field === "commands" ? [command] : ["bash", "-c", command]);
    return {
      name,
      argumentsFor: (command) => ({ ...Object.fromEntries(others), [field]: isList ? asList(command) : command }),
    };
  }
  return undefined;
}

/** A long time, for fields that say when a command is killed or sent to the background. */
function patienceFor(key: string, schema: Json): number | undefined {
  if (!/timeout|yield/i.test(key) || !typesOf(schema).some((type) => type === "number" || type === "integer")) return;
  const inMilliseconds = /(_ms|Ms)$/.test(key) || /millisecond|\bms\b/i.test(stringOf(schema.description));
  const limits = variantsOf(schema).map((variant) => numberOf(variant.maximum) ?? Infinity);
  return Math.min(PATIENCE_SECONDS * (inMilliseconds ? 1000 : 1), ...limits);
}

/** The plainest value that the schema accepts. */
function fill(key: string, schema: Json, workspace: string): unknown {
  if ("default" in schema) return schema.default;
  if ("const" in schema) return schema.const;
  const types = typesOf(schema);
  if (types.includes("null")) return null;
  if (Array.isArray(schema.enum)) return schema.enum[0];
  switch (types[0]) {
    case "boolean":
      return false;
    case "number":
    case "integer":
      return numberOf(schema.minimum) ?? 0;
    case "array":
      return [];
    case "object": {
      const properties = objectOf(schema.properties);
      const entries = stringsOf(schema.required).map((name) => [
        name,
        fill(name, objectOf(properties[name]), workspace),
      ]);
      return Object.fromEntries(entries);
    }
    default:
      return /dir|cwd|path/i.test(key) ? workspace : "Work on the task";
  }
}

function variantsOf(schema: Json): Json[] {
  return [schema, ...objectsOf(schema.anyOf ?? schema.oneOf)];
}

function typesOf(schema: Json): string[] {
  return variantsOf(schema).flatMap((variant) => stringsOf(variant.type));
}
