/** Models write colours for a white page. These give each a twin for a dark one. */

export type Purpose = "background" | "text" | "border";

const named: Record<string, string> = { white: "#fff", black: "#000" };
const colorPattern = /#[0-9a-f]{6}\b|#[0-9a-f]{3}\b|(?<![\w-])(?:white|black)(?![\w-])/gi;

function brightness(hex: string): number {
  const digits = hex.length === 4 ? hex.replace(/\w/g, "$&$&") : hex;
  const channel = (at: number) => Number.parseInt(digits.slice(at, at + 2), 16) / 255;
  return 0.299 * channel(1) + 0.587 * channel(3) + 0.114 * channel(5);
}

export function purposeOf(property: string): Purpose | undefined {
  if (property === "color") return "text";
  if (property.startsWith("background")) return "background";
  return property.startsWith("border") ? "border" : undefined;
}

/** Pale surfaces turn dark and dark text turns pale. Strong colours suit both themes as they are. */
export function withDarkTwins(value: string, purpose: Purpose): string {
  return value.replace(colorPattern, (color) => {
    const level = brightness(named[color.toLowerCase()] ?? color);
    const twin = (lightness: string) => `light-dark(${color}, oklch(from ${color} calc(${lightness}) c h))`;
    if (purpose === "text") return level < 0.45 ? twin("1.02 - l * 0.55") : color;
    if (level < 0.8) return color;
    return twin(purpose === "border" ? "1.25 - l" : "1.22 - l");
  });
}
