let locale: string | undefined;

/** The locale of the kit's numbers and dates; undefined is the reader's own. */
export function currentLocale(): string | undefined {
  return locale;
}

export function setLocale(tag: string): void {
  try {
    [locale] = Intl.getCanonicalLocales(tag);
  } catch {
    locale = undefined;
  }
}
