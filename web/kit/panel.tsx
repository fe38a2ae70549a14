/** What every block of the kit shares: its card, title, legend, tooltip and empty state. */
import { clsx } from "clsx";
import { type CSSProperties, type ReactNode, useLayoutEffect, useRef, useState } from "react";
import type { Series } from "./series";

export interface PanelProps {
  title?: ReactNode;
  description?: ReactNode;
  subtitle?: ReactNode;
  className?: string;
  style?: CSSProperties;
}

interface Parts extends PanelProps {
  empty: boolean;
  notes?: string[];
  actions?: ReactNode;
  /** Rendered even when the panel is empty. */
  extra?: ReactNode;
  children: ReactNode;
}

export function Panel({
  title,
  subtitle,
  description = subtitle,
  className,
  style,
  empty,
  notes,
  actions,
  extra,
  children,
}: Parts) {
  return (
    <figure className={clsx("gb-block gb-panel", className)} style={style}>
      {(title || description || actions) && (
        <figcaption>
          <div>
            {title && <div className="gb-title">{title}</div>}
            {description && <div className="gb-description">{description}</div>}
          </div>
          {actions}
        </figcaption>
      )}
      {empty ? <div className="gb-empty">No data to show</div> : children}
      {notes && notes.length > 0 && (
        <div className="gb-note">
          <bdi>{notes.join(" · ")}</bdi>
        </div>
      )}
      {extra}
    </figure>
  );
}

/** Chromium shrinks a window to one pixel for a moment when it photographs a whole page. */
export function isCollapsed(): boolean {
  return innerWidth === 1;
}

/** Gives its children the width that they have, since labels are laid out by it. */
export function Measured({ children }: { children: (width: number) => ReactNode }) {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const element = box.current;
    if (!element) return undefined;
    const measure = () => {
      if (!isCollapsed()) setWidth(Math.floor(element.getBoundingClientRect().width));
    };
    const observer = new ResizeObserver(measure);
    observer.observe(element);
    measure();
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box} className="gb-plot">
      {width > 0 && children(width)}
    </div>
  );
}

export function Swatch({ color }: { color: string }) {
  return <i className="gb-swatch" style={{ background: color }} />;
}

export function Legend({ series }: { series: Series[] }) {
  if (series.length < 2) return null;
  return (
    <ul className="gb-legend">
      {series.map(({ label, color }) => (
        <li key={label}>
          <Swatch color={color} />
          {label}
        </li>
      ))}
    </ul>
  );
}

export interface TipLine {
  label: string;
  value: string;
  color?: string;
}

export function Tip({ heading, lines }: { heading?: string | undefined; lines: TipLine[] }) {
  return (
    <div className="gb-tip">
      {heading && <strong>{heading}</strong>}
      {lines.map(({ label, value, color }) => (
        <div key={label}>
          {color && <Swatch color={color} />}
          <span>{label}</span>
          <b dir="auto">{value}</b>
        </div>
      ))}
    </div>
  );
}
