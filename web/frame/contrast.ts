/**
 * Keeps text legible in the dark theme. Most colours have dark twins (see colors.ts), but only the finished
 * page shows which text lies on which background. What is too faint there is given black or white ink.
 */

type Color = [red: number, green: number, blue: number, alpha: number];

const colors = new Map<string, Color>();
const anyColor = /(?:rgba?|hsla?|(?:ok)?l(?:ab|ch)|color)\([^()]*\)/g;
let canvas: CanvasRenderingContext2D | null;

/** A computed colour may be in any colour space, and a canvas knows them all. */
function parse(text: string): Color {
  canvas ??= document.createElement("canvas").getContext("2d", { willReadFrequently: true });
  if (!colors.has(text) && canvas) {
    canvas.clearRect(0, 0, 1, 1);
    canvas.fillStyle = "transparent";
    canvas.fillStyle = text;
    canvas.fillRect(0, 0, 1, 1);
    const [red = 0, green = 0, blue = 0, alpha = 0] = canvas.getImageData(0, 0, 1, 1).data;
    colors.set(text, [red, green, blue, alpha / 255]);
  }
  return colors.get(text) ?? [0, 0, 0, 0];
}

function over(top: Color, beneath: Color, opacity = 1): Color {
  const mix = (at: 0 | 1 | 2) => top[at] * top[3] * opacity + beneath[at] * (1 - top[3] * opacity);
  return [mix(0), mix(1), mix(2), 1];
}

function luminance([red, green, blue]: Color): number {
  const linear = (channel: number) => ((channel / 255 + 0.055) / 1.055) ** 2.4;
  return 0.2126 * linear(red) + 0.7152 * linear(green) + 0.0722 * linear(blue);
}

function backgroundOf(element: Element | null, known: Map<Element, Color>): Color {
  if (!element) return parse("#0e1116");
  let color = known.get(element);
  if (!color) {
    const { backgroundColor, backgroundImage, backgroundClip } = getComputedStyle(element);
    color = over(parse(backgroundColor), backgroundOf(element.parentElement, known));
    // A gradient counts as the mean of its colours.
    const stops = backgroundClip === "text" ? [] : (backgroundImage.match(anyColor) ?? []);
    for (const [index, stop] of stops.entries()) color = over(parse(stop), color, 1 / (index + 1));
    known.set(element, color);
  }
  return color;
}

/** A chart's label may lie on a bar or a slice. */
function shapesBeneath(label: SVGElement, page: Color): Color {
  const { x, y, width, height } = label.getBoundingClientRect();
  const centre = new DOMPoint(x + width / 2, y + height / 2);
  const shapes =
    label.ownerSVGElement?.querySelectorAll<SVGGeometryElement>("path, rect, circle, polygon") ?? [];
  return [...shapes].slice(0, 500).reduce((color, shape) => {
    const { fill, fillOpacity } = getComputedStyle(shape);
    const covers =
      !shape.closest("defs") && shape.isPointInFill(centre.matrixTransform(shape.getScreenCTM()?.inverse()));
    return covers ? over(parse(fill), color, Number(fillOpacity)) : color;
  }, page);
}

function inkFor(element: Element, known: Map<Element, Color>): string | undefined {
  const isLabel = element instanceof SVGElement;
  const text = parse(getComputedStyle(element)[isLabel ? "fill" : "color"]);
  if (text[3] === 0) return undefined;
  const page = backgroundOf(element, known);
  const background = isLabel ? shapesBeneath(element, page) : page;
  const [front, back] = [luminance(over(text, background)) + 0.05, luminance(background) + 0.05];
  // White on a strong colour is a choice that the light theme shows too, so it is held to less.
  const least = front > 0.9 ? 3 : 4.5;
  if (Math.max(front / back, back / front) >= least) return undefined;
  return back > 0.24 ? "dark" : "light";
}

export function restoreContrast(texts: Element[]): void {
  for (const marked of document.querySelectorAll("[data-ink]")) marked.removeAttribute("data-ink");
  if (document.documentElement.dataset.theme !== "dark") return;
  const known = new Map<Element, Color>();
  // The kit colours ticks itself, and they are many.
  const unsure = texts.filter((text) => !text.closest(".recharts-cartesian-axis-tick-value, .gb-value"));
  // All is read before anything is written, so styles are computed once. The second round is for
  // text that has inherited its parent's new ink.
  for (let round = 0; round < 2; round++) {
    const faint = unsure.map((text) => ({ text, ink: inkFor(text, known) })).filter(({ ink }) => ink);
    for (const { text, ink = "" } of faint) text.setAttribute("data-ink", ink);
    if (faint.length === 0) break;
  }
}
