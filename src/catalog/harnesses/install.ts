import * as z from "zod";

const installKeys = z.strictObject({
  node: z
    .union([z.string().trim(), z.int().transform(String)], 'write the version in quotes, such as "24.24"')
    .pipe(z.string().regex(/^\d+(\.\d+){0,2}$/, 'expected a version such as "24" or "24.24.0"'))
    .optional(),
  npm: z.record(z.string(), z.string().trim().min(1)).default({}),
  // A number is refused because YAML reads 3.10 as 3.1.
  python: z
    .string()
    .regex(/^3\.\d+(\.\d+)?$/, 'expected a version such as "3.12"')
    .optional(),
  pip: z
    .array(
      z
        .string()
        .trim()
        .regex(/^[A-Za-z0-9][^\n]*$/, 'expected a requirement such as "requests==2.32.5"'),
    )
    .default([]),
  /** A shell command run once at build time, to prove the install and fill its caches. */
  warm: z.string().optional(),
});

/** What is built into a harness's prefix. */
export const installField = installKeys
  .transform(({ node, python, ...install }): z.output<typeof installKeys> => {
    node ??= Object.keys(install.npm).length > 0 ? "24" : undefined;
    python ??= install.pip.length > 0 ? "3.12" : undefined;
    return { ...install, ...(node && { node }), ...(python && { python }) };
  })
  .refine(({ node, python }) => node || python, "installs nothing. Add node, npm, python or pip, or remove it");

export type Install = z.output<typeof installField> & {
  /** Versions that an agent's own lock has chosen, for whichever of these packages are needed. */
  constraints?: string[];
};

export const NODE_LOCK = "package-lock.json";
export const PYTHON_LOCK = "python-lock.json";
export const PIP_LOCK = "requirements.lock";

/** Files beside harness.yaml that pin the install. They go to the build, not to each sandbox. */
export const LOCK_FILES = [NODE_LOCK, PYTHON_LOCK, PIP_LOCK];

/** What an install asks for, by name. Its locks hold the rest. */
export function versionsOf({ node, npm, python, pip }: Install): Record<string, string> {
  const requirements = pip.map(
    (requirement) => /^([\w.-]+)(?:\[.*?\])?\s*(?:==)?(.*)/.exec(requirement)?.slice(1) ?? [],
  );
  return { ...(node && { node }), ...(python && { python }), ...npm, ...Object.fromEntries(requirements) };
}
