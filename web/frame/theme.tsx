import { setAutoFreeze } from "immer";
import type { ReactNode } from "react";
import { RechartsThemeProvider } from "recharts";
import { colorAt } from "../kit/series";

// Recharts' store would freeze the rows that it is given, and reports sort theirs in place.
setAutoFreeze(false);

const theme = {
  graphicalItems: Array.from({ length: 10 }, (_, index) => ({
    fill: colorAt(index, {}),
    stroke: colorAt(index, {}),
  })),
  pageBackground: "var(--card)",
  typography: { color: "var(--muted-foreground)", fontSize: 12 },
  axis: { stroke: "var(--input)" },
  grid: { stroke: "var(--grid)", fill: "none" },
  reference: { stroke: "var(--muted-foreground)" },
  barBackground: { fill: "var(--muted)" },
  brush: { fill: "var(--muted)", stroke: "var(--muted-foreground)" },
  cursor: { stroke: "var(--input)", fill: "var(--muted)" },
};

/** Gives what a report composes from Recharts the colours of the kit. */
export function Theme({ children }: { children: ReactNode }) {
  return <RechartsThemeProvider value={theme}>{children}</RechartsThemeProvider>;
}
