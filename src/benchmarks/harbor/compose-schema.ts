import * as z from "zod";

const UNIT_SECONDS: Record<string, number> = { us: 1e-6, ms: 1e-3, s: 1, m: 60, h: 3600 };

const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const pairs = z
  .union([z.array(z.string()), z.record(z.string(), scalar.nullable())])
  .transform((all) => (Array.isArray(all) ? all.map((pair) => pair.split(/=(.*)/s, 2)) : Object.entries(all)))
  .default([]);
const duration = z
  .string()
  .regex(/^(\d+(\.\d+)?(us|ms|s|m|h))+$/, "expected a duration such as 30s")
  .transform((text) =>
    [...text.matchAll(/([\d.]+)(\D+)/g)].reduce(
      (sum, [, n, unit = ""]) => sum + Number(n) * (UNIT_SECONDS[unit] ?? 0),
      0,
    ),
  );
const words = z.union([z.array(scalar), z.string()]).nullish();
const namesOrTable = <Value extends z.ZodType>(value: Value) =>
  z
    .preprocess(
      (all) => (Array.isArray(all) ? Object.fromEntries(all.map((name) => [name, null])) : all),
      z.record(z.string(), value.nullable()),
    )
    .default({});

export const buildFields = z.looseObject({
  context: z.string().default("."),
  dockerfile: z.string().default("Dockerfile"),
  args: pairs,
});

export const serviceFields = z.looseObject({
  image: z.string().optional(),
  build: z.preprocess((build) => (typeof build === "string" ? { context: build } : build), buildFields).optional(),
  command: words,
  entrypoint: words,
  environment: pairs,
  working_dir: z.string().optional(),
  user: scalar.optional(),
  hostname: z.string().optional(),
  depends_on: namesOrTable(z.object({ condition: z.string().optional() })),
  healthcheck: z
    .object({
      test: words,
      disable: z.boolean().optional(),
      interval: duration.default(30),
      timeout: duration.default(30),
      start_period: duration.default(0),
      retries: z.int().default(3),
    })
    .optional(),
  expose: z.array(scalar).default([]),
  ports: z.array(z.union([scalar, z.object({ target: scalar }).transform(({ target }) => target)])).default([]),
  networks: namesOrTable(z.object({ aliases: z.array(z.string()).optional() })),
  network_mode: z.string().optional(),
  volumes: z.array(z.unknown()).default([]),
  deploy: z.unknown().optional(),
});
export type ServiceFields = z.output<typeof serviceFields>;

export const composeFile = z.object({
  services: z.record(z.string().regex(/^[\w.-]+$/), serviceFields.prefault({})).default({}),
  networks: z.record(z.string(), z.object({ internal: z.boolean().optional() }).nullable()).nullish(),
  include: z.unknown().optional(),
});
