/** What the kit is told from outside: the reader's locale, and whether it is drawing for paper. */
import { useMemo, useSyncExternalStore } from "react";

interface Settings {
  /** Undefined is the browser's own. */
  locale: string | undefined;
  paper: boolean;
}

let settings: Settings = { locale: undefined, paper: false };
const listeners = new Set<() => void>();

function subscribe(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

function change(changes: Partial<Settings>): void {
  settings = { ...settings, ...changes };
  for (const listener of listeners) listener();
}

export function currentLocale(): string | undefined {
  return settings.locale;
}

export function setLocale(tag: string): void {
  try {
    change({ locale: Intl.getCanonicalLocales(tag)[0] });
  } catch {
    change({ locale: undefined });
  }
}

export function setPaper(paper: boolean): void {
  change({ paper });
}

export function usePaper(): boolean {
  return useSyncExternalStore(subscribe, () => settings.paper);
}

export function useLocale(): string | undefined {
  return useSyncExternalStore(subscribe, currentLocale);
}

/** What a component works out from its props, again whenever they or the locale change. */
export function useDerived<Props, Result>(derive: (props: Props) => Result, props: Props): Result {
  const locale = useLocale();
  // biome-ignore lint/correctness/useExhaustiveDependencies: derive formats text in the locale.
  return useMemo(() => derive(props), [derive, props, locale]);
}
