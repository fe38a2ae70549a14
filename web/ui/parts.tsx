/**
 * The parts of "@/components/ui/*" that are only markup. Their looks are in
 * styles/ui.css, a layer beneath Tailwind's, so a report's own classes win.
 */
import { type ComponentProps, createElement, type JSX } from "react";

interface Variants {
  variant?: string;
  size?: string;
  orientation?: string;
  asChild?: boolean;
}

function part<Tag extends keyof JSX.IntrinsicElements>(tag: Tag, slot: string, fixed?: ComponentProps<Tag>) {
  // biome-ignore lint/correctness/noComponentHookFactories: each part is made once, as the module loads.
  return function Part({ variant, size, orientation, asChild: _, ...props }: ComponentProps<Tag> & Variants) {
    const data = {
      "data-slot": slot,
      "data-variant": variant,
      "data-size": size,
      "data-orientation": orientation,
    };
    return createElement(tag, { ...fixed, ...data, ...props });
  };
}

export const Card = part("div", "card");
export const CardHeader = part("div", "card-header");
export const CardTitle = part("h3", "card-title");
export const CardDescription = part("div", "card-description");
export const CardAction = part("div", "card-action");
export const CardContent = part("div", "card-content");
export const CardFooter = part("div", "card-footer");

export function Table(props: ComponentProps<"table">) {
  return (
    <div className="gb-scroll">
      <table data-slot="table" {...props} />
    </div>
  );
}
export const TableHeader = part("thead", "table-header");
export const TableBody = part("tbody", "table-body");
export const TableFooter = part("tfoot", "table-footer");
export const TableRow = part("tr", "table-row");
export const TableHead = part("th", "table-head");
export const TableCell = part("td", "table-cell");
export const TableCaption = part("caption", "table-caption");

export const Alert = part("div", "alert", { role: "note" });
export const AlertTitle = part("div", "alert-title");
export const AlertDescription = part("div", "alert-description");

export const Badge = part("span", "badge");
export const Button = part("button", "button");
export const Input = part("input", "input");
export const Label = part("label", "label");
export const Separator = part("hr", "separator");
export const Skeleton = part("div", "skeleton");

export function Progress({ value, ...props }: ComponentProps<"div"> & { value?: number | null }) {
  const percent = Math.min(100, Math.max(0, value || 0));
  return (
    <div data-slot="progress" role="progressbar" aria-valuenow={percent} {...props}>
      <div style={{ width: `${percent}%` }} />
    </div>
  );
}
