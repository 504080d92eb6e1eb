import { useEffect, useState } from "preact/hooks";
import { ASSET_FOLDER } from "../../support/site-names.ts";
import { type DataName, RECEIVER } from "../data.ts";

const BUILD = new URL((document.currentScript as HTMLScriptElement).src).search;

const received = new Map<string, unknown>();
Object.assign(globalThis, { [RECEIVER]: (name: string, json: string) => received.set(name, JSON.parse(json)) });

export function load<Data>(name: DataName): Promise<Data> {
  if (received.has(name)) return Promise.resolve(received.get(name) as Data);
  return new Promise((resolve, reject) => {
    const script = document.createElement("script");
    script.src = `${ASSET_FOLDER}/${name}.js${BUILD}`;
    script.onload = script.onerror = () => {
      script.remove();
      if (received.has(name)) resolve(received.get(name) as Data);
      else reject(new Error(`${ASSET_FOLDER}/${name}.js did not load. Copy the site's whole folder, and reload.`));
    };
    document.head.append(script);
  });
}

/** Undefined until it has loaded. */
export function useData<Data>(name: DataName): Data | undefined {
  const [state, setState] = useState<{ name: DataName; error?: Error }>();
  useEffect(() => {
    load(name).then(
      () => setState({ name }),
      (error) => setState({ name, error }),
    );
  }, [name]);
  if (state?.name === name && state.error) throw state.error;
  return received.get(name) as Data | undefined;
}
