import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { withLock } from "./lock.js";
import { runStep } from "./step.js";

export const root = fileURLToPath(new URL("../..", import.meta.url));

/** An installed package has `dist/` and no sources, so there is nothing to prepare. */
export const isCheckout = existsSync(join(root, "scripts", "build.ts"));

const BUILD_INPUTS = ["src", "domains", "languages", "scripts", "wrangler.toml", "package.json", "package-lock.json"];
const lockFile = join(root, ".cache", "launcher.lock");
const builtFrom = join(root, "dist", "sources.txt");

/** Installs the dependencies unless each is there at its locked version. */
export function ensureInstalled() {
  return ensure(isInstalled, () => {
    console.error("Installing dependencies…");
    // The explicit flags undo settings inherited from an outer `npm install --global` or `npm pack --dry-run`.
    const settings = ["--include=dev", "--global=false", "--dry-run=false", "--prefix=."];
    const args = ["install", "--no-save", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    runStep("npm", [...args, ...settings], "npm could not install the dependencies; its reason is above.", {
      cwd: root,
      shell: process.platform === "win32",
    });
  });
}

/** Builds `dist/` unless it was built from the sources as they are now. */
export function ensureBuilt() {
  return ensure(() => readText(builtFrom) === describeSources(), build);
}

/** Builds `dist/` from nothing, with the client's type declarations. */
export function buildPackage() {
  return withLock(lockFile, () => {
    rmSync(join(root, "dist"), { recursive: true, force: true });
    build();
    const tsc = join(root, "node_modules", "typescript", "bin", "tsc");
    runStep(process.execPath, [tsc, "-p", "tsconfig.client.json"], "The client's types do not compile.", { cwd: root });
  });
}

async function ensure(isDone, step) {
  if (isDone()) return;
  await withLock(lockFile, () => isDone() || step());
}

function build() {
  // Described first, so that a file saved during the build makes the next command build again.
  const sources = describeSources();
  runStep(process.execPath, ["scripts/build.ts"], "The build failed; its reason is above.", { cwd: root });
  writeFileSync(builtFrom, sources);
}

function isInstalled() {
  const locked = readPackages("package-lock.json");
  // npm writes this file last, so an interrupted install does not count.
  const installed = readPackages("node_modules/.package-lock.json");
  const { dependencies, devDependencies } = JSON.parse(readText(join(root, "package.json")));
  return Object.keys({ ...dependencies, ...devDependencies })
    .map((name) => `node_modules/${name}`)
    .every((path) => installed[path] && (!locked[path] || installed[path].version === locked[path].version));
}

function readPackages(lockPath) {
  return JSON.parse(readText(join(root, lockPath)) || "{}").packages ?? {};
}

function describeSources() {
  return BUILD_INPUTS.flatMap(describe).join("\n");
}

function describe(path) {
  const stats = statSync(join(root, path), { throwIfNoEntry: false });
  if (!stats) return [];
  if (!stats.isDirectory()) return [`${path} ${stats.size} ${stats.mtimeMs}`];
  return readdirSync(join(root, path)).flatMap((name) => describe(join(path, name)));
}

function readText(path) {
  return existsSync(path) ? readFileSync(path, "utf8") : "";
}
