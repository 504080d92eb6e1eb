import type { ComponentChildren, FunctionComponent } from "preact";
import { useErrorBoundary, useLayoutEffect, useRef } from "preact/hooks";
import { messageOf } from "../../support/errors.ts";
import { Imported } from "./pages/imported.tsx";
import { Leaderboard } from "./pages/leaderboard.tsx";
import { Task } from "./pages/task.tsx";
import { Tasks } from "./pages/tasks.tsx";
import { UnitPage } from "./pages/unit.tsx";
import { Units } from "./pages/units.tsx";
import { hrefOf, useRoute } from "./route.ts";
import { type Site, useSite, ViewContext } from "./site.ts";

const PAGES = new Map<string, { title: string; Page: FunctionComponent }>([
  ["", { title: "Leaderboard", Page: Leaderboard }],
  ["tasks", { title: "Tasks", Page: Tasks }],
  ["task", { title: "Task", Page: Task }],
  ["units", { title: "Units", Page: Units }],
  ["unit", { title: "Unit", Page: UnitPage }],
  ["imported", { title: "Imported", Page: Imported }],
]);

export function App({ site }: { site: Site }) {
  const asked = useRoute();
  const route = { ...asked, page: asked.page || (menuOf(site)[0] ?? "") };
  const { title = "Not found", Page = NotFound } = PAGES.get(route.page) ?? {};
  const main = useRef<HTMLElement>(null);
  const shownPage = useRef(route.page);
  useLayoutEffect(() => {
    document.title = `${title} · matrix`;
    if (shownPage.current === route.page) return;
    shownPage.current = route.page;
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [route.page]);
  return (
    <ViewContext.Provider value={{ ...site, route }}>
      <Masthead />
      <main ref={main} tabIndex={-1}>
        <Guard view={hrefOf(route)}>
          <Page />
        </Guard>
      </main>
      <footer>
        Built by matrix {site.version} on {new Date(site.builtAt).toLocaleDateString("en-GB", { dateStyle: "long" })}.
        Scores are out of 100. Intervals are 95%, clustered by task.
        {site.hasAnswers && " This site includes expected answers and solutions."}
      </footer>
    </ViewContext.Provider>
  );
}

function menuOf({ dataset, hasAggregates }: Site): string[] {
  return [...(dataset.runs.length > 0 ? ["", "tasks", "units"] : []), ...(hasAggregates ? ["imported"] : [])];
}

function Masthead() {
  const { route, link, ...site } = useSite();
  return (
    <header class="masthead">
      <span class="wordmark">matrix</span>
      <nav aria-label="Pages">
        {menuOf(site).map((page) => (
          <a key={page} href={link(page)} aria-current={[route.page, `${route.page}s`].includes(page) && "page"}>
            {PAGES.get(page)?.title}
          </a>
        ))}
      </nav>
      <button type="button" class="theme" aria-label="Switch between light and dark" onClick={switchTheme} />
    </header>
  );
}

function switchTheme(): void {
  const { style } = document.documentElement;
  const isDark = style.colorScheme ? style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
}

/** A link may name a tag or a unit that a later build no longer has. */
function Guard({ view, children }: { view: string; children: ComponentChildren }) {
  const [error, reset] = useErrorBoundary();
  useLayoutEffect(() => (error ? reset() : undefined), [view]);
  if (!error) return children;
  return (
    <div class="opening" role="alert">
      <h1>This view cannot be shown</h1>
      <p class="lede">{messageOf(error).replace(/^--where /, "")}</p>
      <a href="#/">Back to the leaderboard</a>
    </div>
  );
}

function NotFound(): never {
  throw new Error("This site has no such page.");
}
