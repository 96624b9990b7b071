import { readFile } from "node:fs/promises";
import type { Plugin } from "vitest/config";

/** Vite does not know `with { type: "text" }`. */
export const markdownAsText: Plugin = {
  name: "markdown-as-text",
  enforce: "pre",
  load: async (id) =>
    /\.(md|yaml)$/.test(id) ? `export default ${JSON.stringify(await readFile(id, "utf8"))};` : null,
};
