import { crc32 } from "node:zlib";
import { toJson } from "../../support/atomic-file.ts";
import type { ContentBatch, ContentStore } from "../../support/content-store.ts";
import { DamageError } from "../../support/errors.ts";

/** A short list itself, or the digests of a long one's pages. Lists that differ in a few items share most pages. */
export type StoredList<Item> = Item[] | { pages: string[] };

const MAX_INLINE_BYTES = 8192;
const USUAL_PAGE_ITEMS = 256;
const MAX_PAGE_ITEMS = 2048;

/** An item's key decides whether a page ends with it, so one more or less moves no other page's bounds. */
export async function storeList<Item>(
  items: Item[],
  keyOf: (item: Item) => string,
  batch: ContentBatch,
): Promise<StoredList<Item>> {
  if (items.length <= USUAL_PAGE_ITEMS && JSON.stringify(items).length <= MAX_INLINE_BYTES) return items;
  const pages: string[] = [];
  let start = 0;
  for (const [index, item] of items.entries()) {
    const end = index + 1;
    if (end < items.length && end - start < MAX_PAGE_ITEMS && crc32(keyOf(item)) % USUAL_PAGE_ITEMS !== 0) continue;
    pages.push(await batch.add(Buffer.from(toJson(items.slice(start, end)))));
    start = end;
  }
  return { pages };
}

export function isStoredList(list: unknown): boolean {
  return Array.isArray(list) || Array.isArray((list as { pages?: unknown } | undefined)?.pages);
}

/** `path` is of the file that holds the list, which may have come from another machine. */
export function* itemsOf<Item>(
  list: StoredList<Item>,
  isItem: (item: Item) => unknown,
  content: Pick<ContentStore, "read">,
  path: string,
): Generator<Item> {
  for (const page of Array.isArray(list) ? [list] : list.pages) {
    const items = typeof page === "string" ? parsed(content.read(page)) : page;
    if (!Array.isArray(items) || !items.every((item) => item && isItem(item))) {
      throw new DamageError(path, "is damaged (it lists something in another form)");
    }
    yield* items;
  }
}

function parsed(bytes: Buffer): unknown {
  try {
    return JSON.parse(bytes.toString());
  } catch {
    return undefined;
  }
}
