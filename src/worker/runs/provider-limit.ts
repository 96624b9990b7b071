import type { Controls } from "../../api/controls.ts";
import { suggestion } from "../../core/suggest.ts";
import { PROVIDERS } from "../../models/providers.ts";
import { invalid } from "../platform/problem.ts";

/** A cap under a mistyped name would bind nothing. */
export function checkProviderLimit({ provider_limit }: Controls): void {
  const names = Object.keys(PROVIDERS);
  const unknown = Object.keys(provider_limit).find((name) => !names.includes(name));
  if (unknown !== undefined)
    throw invalid("provider_limit", `There is no provider "${unknown}". ${suggestion(unknown, names)}`);
}
