/** Finds the words that JavaScript shows in place of a figure that went wrong. */
import type { Data } from "./data";
import type { Vocabulary } from "./vocabulary";

/** The kit's formatters show a dash for NaN. In the trial they add this, which takes no room. */
export const lostNumber = "\u2063";

const flaw = /NaN|undefined|\[object [A-Z]\w*\]|Invalid Date|Infinity|∞/;

const hints: Record<string, string> = {
  NaN: "look for a division by zero, text taken for a number, or an empty list; show a dash where there is no figure",
  undefined: "look for a wrong name or an empty list; allow for a missing value with ??",
  "Invalid Date": "dates in a frame are ISO text, and an empty cell is null",
  Infinity: "look for a division by zero, or for Math.min or Math.max of an empty list",
};

export function describeFlaw(word: string, where: string) {
  const suggestion =
    hints[word === "∞" ? "Infinity" : word] ?? "show one of its fields, and await what is a promise";
  return { kind: "render", message: `${where} shows "${word}"`, suggestion } as const;
}

/** Returns a function that gives the first such word of a text, unless the code or the data spells it out. */
export function flawFinder(vocabulary: Vocabulary, data: Data): (text: string) => string | undefined {
  let meant: string[] | undefined;
  return (text) => {
    if (!flaw.test(text)) return undefined;
    meant ??= [...vocabulary.texts, ...data.texts()]
      .filter((own) => flaw.test(own))
      .sort((a, b) => b.length - a.length);
    return flaw.exec(meant.reduce((rest, own) => rest.replaceAll(own, " "), text))?.[0];
  };
}
