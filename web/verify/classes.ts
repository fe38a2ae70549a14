/** Compiles the Tailwind classes that a report's code may use. */
import { compile } from "tailwindcss";
import defaults from "tailwindcss/theme.css";
import { purposeOf, withDarkTwins } from "../frame/colors";
import setup from "../styles/tailwind.css";
import type { Source } from "./source";

const maxFillers = 100;
const grays = new Set(["slate", "gray", "zinc", "neutral", "stone"]);

/** For each use of a colour, the shade that takes a light theme's shade's place in the dark. */
const darkShades: Record<string, Record<string, number>> = {
  background: { 50: 950, 100: 900, 200: 800, 300: 700 },
  border: { 50: 900, 100: 800, 200: 800, 300: 700 },
  text: { 500: 400, 600: 400, 700: 300, 800: 200, 900: 100, 950: 50 },
};
const darkGrays: Record<string, string> = { 50: "var(--background)", 100: "var(--muted)" };

/** Models write `bg-blue-50 text-gray-900` with no thought of the dark, so the palette itself adapts. */
function adaptivePalette(): string {
  const rules = [];
  for (const [, hue = "", shade = "", light] of defaults.matchAll(/--color-([a-z]+)-(\d+): ([^;]+);/g)) {
    for (const [purpose, shades] of Object.entries(darkShades)) {
      if (!shades[shade]) continue;
      let dark = `var(--color-${hue}-${shades[shade]})`;
      if (purpose === "background")
        dark = grays.has(hue) ? (darkGrays[shade] ?? dark) : `color-mix(in oklab, ${dark} 60%, var(--card))`;
      rules.push(`--${purpose}-color-${hue}-${shade}: light-dark(${light}, ${dark});`);
    }
  }
  return `@theme { ${rules.join("\n")} }`;
}

function candidates(source: Source): string[] {
  const words = source.strings().flatMap((text) => text.split(/\s+/));
  // In `bg-${color}-100`, the hole may be any short word in the code.
  const fillers = [...new Set(words.filter((word) => /^[a-z]{3,8}(-\d+)?$/.test(word)))].slice(0, maxFillers);
  for (const node of source.nodes) {
    if (node.type === "Property" && node.key.type === "Identifier") words.push(node.key.name);
    if (node.type === "Property" && node.key.type === "Literal")
      words.push(...String(node.key.value).split(/\s+/));
    if (node.type !== "TemplateLiteral") continue;
    for (const word of node.quasis
      .map(({ value }) => value.cooked)
      .join("\0")
      .split(/\s+/)) {
      words.push(...word.split("\0"));
      if (word.includes("-\0"))
        words.push(...[...fillers, ..."123456"].map((filler) => word.replaceAll("\0", filler)));
    }
  }
  return [...new Set(words)];
}

export async function compileClasses(source: Source): Promise<string> {
  const tailwind = await compile([defaults, adaptivePalette(), setup].join("\n"));
  // What is left with a colour spelt out is a bracketed value, as in `bg-[#f8fafc]`.
  return tailwind
    .build(candidates(source))
    .replace(
      /^( +)([a-z-]+): ((?:#|rgb|hsl)[^;]+);$/gm,
      (rule, indent: string, property: string, color: string) => {
        const purpose = purposeOf(property);
        return purpose ? `${indent}${property}: ${withDarkTwins(color, purpose)};` : rule;
      },
    );
}
