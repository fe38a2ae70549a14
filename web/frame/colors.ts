/** Models write colours for a white page. These give each a twin for a dark one. */

/** A mark is a bar, a line or another shape of a chart. */
export type Purpose = "background" | "text" | "border" | "mark";

const named: Record<string, string> = { white: "#fff", black: "#000" };
const colorPattern = /#(?:[0-9a-f]{3,4}){1,2}\b|(?:rgb|hsl)a?\([^()]*\)|(?<![\w-])(?:white|black)(?![\w-])/gi;

/** From 0 to 1, or NaN for a form that isn't understood, which is then left as it is. */
function brightness(color: string): number {
  const text = named[color.toLowerCase()] ?? color;
  let channels = (text.match(/[\d.]+%?/g) ?? []).map(
    (part) => Number.parseFloat(part) / (part.endsWith("%") ? 100 : 255),
  );
  if (/^hsl/i.test(text)) return channels[2] ?? Number.NaN;
  if (text.startsWith("#")) {
    const digits = text.length <= 5 ? text.replace(/\w/g, "$&$&") : text;
    channels = [1, 3, 5].map((at) => Number.parseInt(digits.slice(at, at + 2), 16) / 255);
  }
  const [red = Number.NaN, green = Number.NaN, blue = Number.NaN] = channels;
  return 0.299 * red + 0.587 * green + 0.114 * blue;
}

export function purposeOf(property: string): Purpose | undefined {
  if (property === "color") return "text";
  if (property.startsWith("background")) return "background";
  return property.startsWith("border") ? "border" : undefined;
}

/** Pale surfaces turn dark, and dark text and marks turn pale. Strong colours suit both themes as they are. */
export function withDarkTwins(value: string, purpose: Purpose): string {
  if (/url\(|light-dark\(/.test(value)) return value;
  return value.replace(colorPattern, (color) => {
    const level = brightness(color);
    const twin = (lightness: string) => `light-dark(${color}, oklch(from ${color} calc(${lightness}) c h))`;
    if (purpose === "text" || purpose === "mark")
      return level < (purpose === "text" ? 0.45 : 0.2) ? twin("1.02 - l * 0.55") : color;
    return level >= 0.8 ? twin(purpose === "border" ? "1.25 - l" : "1.22 - l") : color;
  });
}
