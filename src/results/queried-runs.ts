import { TABLE_NAMES } from "./tables/views.ts";

/** The parts of DuckDB's syntax tree that matter here. */
interface Node {
  type?: string;
  table_name?: string;
  alias?: string;
  column_name_alias?: string[];
  sample?: unknown;
  from_table?: Node;
  where_clause?: Node;
  left?: Node;
  right?: Node;
  ref_type?: string;
  using_columns?: string[];
  children?: Node[];
  column_names?: string[];
  literal?: { kind: string; text: string };
}

const isRun = (name: string | undefined) => name?.toLowerCase() === "run";

/**
 * The only runs that can affect a query's answer, if it plainly says so: each view that it reads is in a SELECT with
 * `WHERE run = '…'` or `run IN (…)`, alone or joined `USING (run, …)`. Undefined wherever there is doubt.
 */
export function runsQueriedBy(tree: object): string[] | undefined {
  const runs = new Set<string>();
  const confined = new Set<Node>();
  const isConfined = (node: Node): boolean => {
    // These name a view in a string.
    if (node.type === "TABLE_FUNCTION" || (node.type === "SHOW_REF" && node.table_name)) return false;
    if (node.type === "BASE_TABLE" && (TABLE_NAMES as string[]).includes(node.table_name?.toLowerCase() ?? ""))
      return confined.has(node);
    const tables = node.type === "SELECT_NODE" && !node.sample && joinedByRun(node.from_table);
    const named = tables && runsIn(node.where_clause, tables);
    if (named) {
      for (const run of named) runs.add(run);
      for (const table of tables) confined.add(table);
    }
    return Object.values(node).every((part) => typeof part !== "object" || part === null || isConfined(part));
  };
  return isConfined(tree) && runs.size > 0 ? [...runs] : undefined;
}

function joinedByRun(from: Node | undefined): Node[] | undefined {
  if (!from || from.sample || from.column_name_alias?.length) return undefined;
  if (from.type === "BASE_TABLE") return [from];
  if (from.type !== "JOIN" || from.ref_type !== "REGULAR" || !from.using_columns?.some(isRun)) return undefined;
  const [left, right] = [joinedByRun(from.left), joinedByRun(from.right)];
  return left && right && [...left, ...right];
}

function runsIn(condition: Node | undefined, tables: Node[]): string[] | undefined {
  const { type, left, right, children = [] } = condition ?? {};
  if (type === "CONJUNCTION_AND") return children.map((part) => runsIn(part, tables)).find(Boolean);
  const [column, ...values] = type === "COMPARE_EQUAL" ? [left, right] : type === "COMPARE_IN" ? children : [];
  const [name, owner, ...more] = column?.column_names?.toReversed() ?? [];
  // Another owner is a table of an outer query.
  const isOwn = owner === undefined || tables.some(({ alias, table_name }) => owner === (alias || table_name));
  const texts = values.flatMap((value) => (value?.literal?.kind === "STRING" ? value.literal.text : []));
  return isRun(name) && isOwn && more.length === 0 && texts.length === values.length ? texts : undefined;
}
