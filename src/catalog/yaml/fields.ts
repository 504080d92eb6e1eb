import * as z from "zod";

/** Any key, with one or more values. */
export type Tags = Record<string, string[]>;

/** Stands where text is meant, so a YAML file gives it as typed: 3.10 is not 3.1, nor 007 7. */
export const numberAsText = z.number();

const tagValue = z.union([z.string().trim().min(1), numberAsText, z.boolean()]);

export const tagsField = z
  .record(z.string(), z.union([tagValue, z.array(tagValue)], "expected a value or a list of values"))
  .default({})
  .transform(
    (tags): Tags =>
      Object.fromEntries(Object.entries(tags).map(([key, values]) => [key, [...new Set([values].flat().map(String))]])),
  );

/** Names appear in flags, where commas and glob characters have a meaning of their own. */
export const nameField = z
  .string()
  .max(120)
  .regex(
    /^[\p{L}\p{N}][\p{L}\p{N}_.:@+/-]*$/u,
    "use letters, digits and _ . : @ + / -, starting with a letter or digit",
  );

export const innerPathField = z
  .string()
  .transform((path) => path.split(/[\\/]/).filter((part) => part !== "" && part !== "."))
  .refine((parts) => !parts.includes(".."), "must stay inside its folder or repository")
  .transform((parts) => parts.join("/"));

export const variableNameField = z
  .string()
  .regex(/^[A-Za-z_][A-Za-z0-9_]*$/, "expected the name of an environment variable, such as MY_API_KEY, not its value");

export const variablesField = z
  .record(variableNameField, z.union([z.string(), numberAsText, z.boolean()]).transform(String))
  // Linux limits the size of the variables and arguments that a program starts with.
  .refine(
    (variables) => Buffer.byteLength(JSON.stringify(variables)) <= 32_000,
    "is over 32 kB. Put long text in a file",
  )
  .default({});
