/** Round ticks that span some values closely. Recharts' own can leave half a chart empty. */
export function scaleFor(
  values: (number | null)[],
  room: number,
): { ticks: number[]; domain: [number, number] } {
  const known = values.filter((value) => value !== null);
  let [low, high] = known.length > 0 ? [Math.min(...known), Math.max(...known)] : [0, 1];
  if (low === high) [low, high] = [Math.min(0, low), Math.max(0, high) || Number(low === 0)];
  const rough = (high - low) / Math.max(3, room);
  const magnitude = 10 ** Math.floor(Math.log10(rough));
  const nice = magnitude * ([1, 2, 5].find((factor) => factor * magnitude >= rough) ?? 10);
  const step = known.every(Number.isInteger) ? Math.max(1, nice) : nice;
  const first = Math.floor(low / step);
  const ticks = Array.from({ length: Math.ceil(high / step) - first + 1 }, (_, index) =>
    Number(((first + index) * step).toPrecision(12)),
  );
  return { ticks, domain: [ticks[0] ?? low, ticks.at(-1) ?? high] };
}

/** Evenly spaced ticks that a width may have room for. Recharts measures every label that it is offered. */
export function spaced(ticks: number[], width: number): number[] {
  const every = Math.ceil(ticks.length / Math.max(12, width / 40));
  return ticks.filter((_, index) => index % every === 0);
}
