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

const bytes = z.union([
  z.int().nonnegative(),
  z
    .string()
    .regex(/^\d+[kmg]?b?$/i, "expected a size such as 100m")
    .transform(
      (size) => Number.parseInt(size, 10) * 1024 ** ("kmg".indexOf(size.toLowerCase().replace(/\d|b/g, "") || "-") + 1),
    ),
]);
const anyNumberOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((all) => [all ?? []].flat(), z.array(item)).default([]);

const mountFields = z.object({
  type: z.string().optional(),
  source: z.string().optional(),
  target: z.string(),
  read_only: z.boolean().optional(),
  volume: z.object({ nocopy: z.boolean().optional(), subpath: z.string().optional() }).optional(),
  tmpfs: z
    .object({
      size: bytes.optional(),
      // YAML reads 0755 as seven hundred and fifty-five, so the digits are the octal ones either way.
      mode: scalar.pipe(z.string().regex(/^0?[0-7]{1,4}$/, "expected a mode such as 755")).optional(),
    })
    .optional(),
});
export type MountFields = z.output<typeof mountFields>;

/** `[SOURCE:]TARGET[:OPTIONS]`, where a variable's default has a colon of its own. */
function shortVolume(text: string) {
  const [first = "", target, options = ""] = text.match(/(\$\{[^}]*\}|[^:])+/g) ?? [];
  const has = (option: string) => options.split(",").includes(option);
  return target
    ? { source: first, target, read_only: has("ro"), volume: { nocopy: has("nocopy") } }
    : { target: first };
}

/** `TARGET[:OPTIONS]` */
function shortTmpfs(text: string) {
  const [target, options = ""] = text.split(":");
  return { type: "tmpfs", target, tmpfs: Object.fromEntries(options.split(",").map((option) => option.split("="))) };
}

const mounts = (short: (text: string) => object) =>
  anyNumberOf(z.preprocess((mount) => (typeof mount === "string" ? short(mount) : mount), mountFields));

const deviceRequest = z.object({
  capabilities: z.array(z.string()).default(["gpu"]),
  count: z.union([z.int(), z.literal("all")]).optional(),
  device_ids: z.array(scalar).optional(),
});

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
  links: z.array(z.string()).default([]),
  extra_hosts: z
    .union([z.array(z.string()), z.record(z.string(), z.string())])
    .transform((all) => (Array.isArray(all) ? all.map((pair) => pair.split(/[:=](.*)/, 2)) : Object.entries(all)))
    .default([]),
  volumes: mounts(shortVolume),
  tmpfs: mounts(shortTmpfs),
  gpus: anyNumberOf(z.preprocess((request) => (request === "all" ? {} : request), deviceRequest)),
  deploy: z
    .object({
      replicas: scalar.optional(),
      resources: z.object({ reservations: z.object({ devices: anyNumberOf(deviceRequest) }).nullish() }).nullish(),
    })
    .nullish(),
});
export type ServiceFields = z.output<typeof serviceFields>;

export const composeFile = z.object({
  services: z.record(z.string().regex(/^[\w.-]+$/), serviceFields.prefault({})).default({}),
  networks: z.record(z.string(), z.object({ internal: z.boolean().optional() }).nullable()).nullish(),
  volumes: z
    .record(
      z.string(),
      z
        .object({
          external: z.unknown().optional(),
          driver: z.string().optional(),
          driver_opts: z.unknown().optional(),
        })
        .nullable(),
    )
    .nullish(),
  include: z.unknown().optional(),
});
export type ComposeFile = z.output<typeof composeFile>;
