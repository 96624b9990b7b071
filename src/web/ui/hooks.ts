import { useEffect, useEffectEvent, useState } from "react";
import { useSearchParams } from "react-router";

type Changes<Name extends string> = Partial<Record<Name, string>>;

/** State that is kept in the URL, so that a view can be shared and reloaded. Default values are omitted from the URL. */
export function useUrlState<Name extends string>(
  defaults: Record<Name, string>,
): [Record<Name, string>, (changes: Changes<Name>) => void] {
  const [search, setSearch] = useSearchParams();
  const names = Object.keys(defaults) as Name[];
  const state = Object.fromEntries(names.map((name) => [name, search.get(name) ?? defaults[name]]));
  const change = (changes: Changes<Name>): void => {
    const next = new URLSearchParams(search);
    for (const name of names) {
      const value = changes[name];
      if (value === defaults[name]) next.delete(name);
      else if (value !== undefined) next.set(name, value);
    }
    // Without flushSync, an input that shows this state would lose its caret.
    setSearch(next, { replace: true, preventScrollReset: true, flushSync: true });
  };
  return [state as Record<Name, string>, change];
}

/** The text once it has stopped changing. */
export function useDebounced(text: string, delayMs = 200): string {
  const [debounced, setDebounced] = useState(text);
  useEffect(() => {
    const timer = setTimeout(setDebounced, delayMs, text);
    return () => clearTimeout(timer);
  }, [text, delayMs]);
  return debounced;
}

/** Single keys that act anywhere on the page, except while typing or in a dialog. */
export function useKeys(actions: Record<string, (() => void) | undefined>): void {
  const onKey = useEffectEvent((event: KeyboardEvent) => {
    const typing = event.target instanceof Element && event.target.closest("input, textarea, select, dialog");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]?.();
  });
  useEffect(() => {
    addEventListener("keydown", onKey);
    return () => removeEventListener("keydown", onKey);
  }, []);
}
