/** The `createElement` that a report's JSX calls. It makes good what models assume and React doesn't offer. */
import {
  createElement,
  type ElementType,
  isValidElement,
  type ReactElement,
  type ReactNode,
  useEffect,
  useState,
} from "react";
import { KPI } from "../kit/kpi";
import { purposeOf, withDarkTwins } from "./colors";

export type Props = Record<string, unknown>;
export type CreateElement = (
  type: ElementType,
  props?: Props | null,
  ...children: ReactNode[]
) => ReactElement;

type AsyncComponent = (props: Props) => Promise<ReactNode>;

/** React runs async components only on a server. */
function Awaited({ component, props }: { component: AsyncComponent; props: Props }) {
  const [outcome, settle] = useState<{ node: ReactNode } | { error: unknown }>({ node: null });
  useEffect(() => {
    component(props).then(
      (node) => settle({ node }),
      (error: unknown) => settle({ error }),
    );
  }, [component, props]);
  if ("error" in outcome) throw outcome.error;
  return outcome.node;
}

function themed(style: object): Props {
  const entries = Object.entries(style).map(([property, value]) => {
    const purpose = purposeOf(property);
    return [property, purpose && typeof value === "string" ? withDarkTwins(value, purpose) : value];
  });
  return Object.fromEntries(entries);
}

/** CSS could tell with :has(), but that would restyle the whole page each time Recharts measures a label. */
function holdsLooseTiles({ className, style }: Props, children: ReactNode[]): boolean {
  const tiles = children.flat().filter((child) => isValidElement(child) && child.type === KPI);
  return tiles.length > 1 && !/flex|grid/.test(`${className} ${JSON.stringify(style)}`);
}

export const createReportElement: CreateElement = (type, given, ...children) => {
  const props = { ...given };
  for (const name of ["style", "contentStyle", "labelStyle"]) {
    const style = props[name];
    if (style && typeof style === "object") props[name] = themed(style);
  }
  for (const name of typeof type === "string" || "dataKey" in props ? ["fill", "stroke"] : []) {
    if (typeof props[name] === "string") props[name] = withDarkTwins(props[name], "mark");
  }
  if (typeof type === "string" && holdsLooseTiles(props, children)) props["data-tiles"] = "";
  // A chart that is still growing prints wrong, and makes a large report slow.
  if (typeof type !== "string" && "dataKey" in props) props.isAnimationActive ??= false;
  const element = createElement(type, props, ...children);
  if (Object.prototype.toString.call(type) !== "[object AsyncFunction]") return element;
  return createElement(Awaited, {
    key: element.key,
    component: type as AsyncComponent,
    props: element.props as Props,
  });
};
