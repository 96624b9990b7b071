// For `node --import`. It puts the real command's Worker under the harness, so the product needs no switch for tests.
// This and `miniflare.js` are JavaScript, because loading Node's type stripper would slow every command.
import { registerHooks } from "node:module";

const BUILD = new URL("../../dist/", import.meta.url).href;
const REPLACEMENT = new URL("miniflare.js", import.meta.url).href;

registerHooks({
  resolve: (specifier, context, next) =>
    next(specifier === "miniflare" && context.parentURL?.startsWith(BUILD) ? REPLACEMENT : specifier, context),
});
