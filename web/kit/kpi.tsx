import { clsx } from "clsx";
import { createElement, type ElementType, isValidElement, type ReactNode } from "react";
import { type Formatting, formatValue, optionsFor, withoutNoise } from "./format";
import { formattingFor } from "./identifiers";
import type { PanelProps } from "./panel";
import { useLocale } from "./settings";

export interface KPIProps extends PanelProps, Formatting {
  label?: ReactNode;
  value?: unknown;
  prefix?: string;
  suffix?: string;
  unit?: string;
  /** A fraction (0.12 is +12%), or text. */
  change?: number | string | null;
  delta?: number | string | null;
  /** For costs, churn and the like, where down is good. */
  invert?: boolean;
  icon?: ElementType | ReactNode;
}

function Change({ change, invert }: { change: number | string; invert: boolean }) {
  const size =
    typeof change === "number" ? withoutNoise(change) : Number.parseFloat(String(change).replace("−", "-"));
  if (typeof change === "number" && !Number.isFinite(change)) return null;
  const tone = !size ? "flat" : size > 0 !== invert ? "good" : "bad";
  const format = { ...optionsFor(size, { format: "percent" }), signDisplay: "exceptZero" } as const;
  return (
    <span className="gb-change" data-tone={tone} dir="auto">
      {typeof change === "number" ? formatValue(change, { format }) : change}
    </span>
  );
}

export function KPI(props: KPIProps) {
  const {
    title,
    label = title,
    subtitle,
    description = subtitle,
    delta,
    change = delta,
    unit,
    suffix = unit,
    value,
    icon,
  } = props;
  useLocale();
  const how = formattingFor(typeof label === "string" ? label : "", [value], props);
  const hasChange = change !== undefined && change !== null;
  return (
    <div className={clsx("gb-block gb-kpi", props.className)} style={props.style}>
      <div className="gb-kpi-label">
        {label}
        {!icon || isValidElement(icon) || typeof icon === "string"
          ? (icon as ReactNode)
          : createElement(icon as ElementType)}
      </div>
      <div className="gb-kpi-value">
        <bdi>
          {props.prefix}
          {isValidElement(value) ? value : formatValue(value, how)}
        </bdi>
        {suffix && <small>{suffix}</small>}
      </div>
      {(hasChange || description) && (
        <div className="gb-kpi-context">
          {hasChange && <Change change={change} invert={props.invert ?? false} />}
          {description}
        </div>
      )}
    </div>
  );
}
