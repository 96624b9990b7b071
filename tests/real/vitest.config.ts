import { defineConfig } from "vitest/config";
import { markdownAsText } from "../support/markdown-as-text.ts";

const MINUTE = 60_000;

export default defineConfig({
  plugins: [markdownAsText],
  test: {
    include: ["tests/real/**/*.test.ts"],
    // A model server takes every core, so files run one after another.
    fileParallelism: false,
    testTimeout: 15 * MINUTE,
    // The first run downloads and installs in its hooks.
    hookTimeout: 30 * MINUTE,
  },
});
