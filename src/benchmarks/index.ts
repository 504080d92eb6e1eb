import { benchflow } from "./benchflow/index.ts";
import type { Benchmark } from "./benchmark.ts";
import { forge } from "./forge/index.ts";
import { gaia } from "./gaia/index.ts";
import { harbor } from "./harbor/index.ts";
import { pawbench } from "./pawbench/index.ts";
import { sweBench } from "./swe-bench/index.ts";
import { terminalBench } from "./terminal-bench/index.ts";
import { webarena } from "./webarena/index.ts";

/** In the order in which each is offered a path. */
export const BENCHMARKS: readonly Benchmark[] = [
  terminalBench,
  pawbench,
  gaia,
  forge,
  harbor,
  benchflow,
  sweBench,
  webarena,
];
