/** A scatter chart's marks, as plain circles: Recharts' own take a millisecond each. */
import { type PointerEvent, type ReactNode, useState } from "react";
import { useXAxisScale, useYAxisScale } from "recharts";

export interface Mark {
  x: number;
  y: number;
  area: number;
  color: string;
}

/** It must be a child of the chart, whose axes place the marks. */
export function Dots({ marks }: { marks: Mark[] }) {
  const [toLeft, toTop] = [useXAxisScale(), useYAxisScale()];
  if (!toLeft || !toTop) return null;
  return (
    <g className="gb-dots">
      {marks.map(({ x, y, area, color }, index) => (
        <circle
          // biome-ignore lint/suspicious/noArrayIndexKey: a mark is known by its place in the list.
          key={index}
          data-mark={index}
          cx={toLeft(x)}
          cy={toTop(y)}
          r={Math.sqrt(area / Math.PI)}
          fill={color}
        />
      ))}
    </g>
  );
}

interface Pointed {
  mark: number;
  left: number;
  top: number;
  /** Moves the tooltip to the side of the mark that has more room. */
  translate: string;
}

function pointedAt({ target, currentTarget, clientX, clientY }: PointerEvent): Pointed | undefined {
  const mark = (target as Element).getAttribute("data-mark");
  if (mark === null) return undefined;
  const box = currentTarget.getBoundingClientRect();
  const [left, top] = [clientX - box.left, clientY - box.top];
  const away = (at: number, size: number) => (at > size / 2 ? "calc(-100% - 10px)" : "10px");
  return { mark: Number(mark), left, top, translate: `${away(left, box.width)} ${away(top, box.height)}` };
}

/** Shows a tooltip for the mark under the pointer, without drawing the chart again. */
export function DotTips({ tip, children }: { tip: (mark: number) => ReactNode; children: ReactNode }) {
  const [pointed, setPointed] = useState<Pointed>();
  return (
    <div
      className="gb-dot-area"
      onPointerOver={(event) => setPointed(pointedAt(event))}
      onPointerLeave={({ pointerType }) => pointerType !== "touch" && setPointed(undefined)}
    >
      {children}
      {pointed && (
        <div
          className="gb-dot-tip"
          style={{ left: pointed.left, top: pointed.top, translate: pointed.translate }}
        >
          {tip(pointed.mark)}
        </div>
      )}
    </div>
  );
}
