import { render } from "preact";
import { messageOf } from "../../support/errors.ts";
import type { SiteIndex } from "../data.ts";
import { App } from "./app.tsx";
import { load } from "./load.ts";
import { siteOf } from "./site.ts";

load<SiteIndex>("index")
  .then(siteOf)
  .then(
    (site) => render(<App site={site} />, document.body),
    (error) => render(<p role="alert">{messageOf(error)}</p>, document.body),
  );
