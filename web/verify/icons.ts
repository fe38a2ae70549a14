/** Picks out the drawings of the icons that a report uses. */
import * as lucide from "lucide-react";
import type { Icon } from "../frame/messages";
import { didYouMean } from "./diagnostic";
import type { Binding } from "./imports";
import { nameOf, type Source } from "./source";

interface IconComponent {
  render?: (props: object, ref: null) => { props: { icon: Icon } };
}

const exported = new Map(Object.entries(lucide as unknown as Record<string, IconComponent>));
const types = new Set(["LucideIcon", "LucideProps", "IconNode"]);

function drawing(name: string): Icon | undefined {
  // Icon is the component that draws the others.
  return name === "Icon" ? undefined : exported.get(name)?.render?.({}, null).props.icon;
}

export function findIcons(source: Source, bindings: Binding[]): Record<string, Icon> {
  const icons: Record<string, Icon> = {};
  const add = (name: string) => {
    const icon = drawing(name);
    if (icon) icons[name] = icon;
    return icon !== undefined;
  };
  const unknown = (name: string) => ({
    kind: "import" as const,
    message: `lucide-react has no icon "${name}"`,
    suggestion:
      didYouMean(name, Object.keys(lucide.icons)) ?? "use a common one, such as TrendingUp, Users or Info",
  });

  for (const { module, name, local, used, line = 0, column = 0 } of bindings) {
    if (module !== "lucide" || (types.has(name) && !used)) continue;
    if (name !== "*") {
      if (!add(name)) source.diagnostics.push({ ...unknown(name), line, column });
      continue;
    }
    for (const node of source.nodes) {
      if (node.type !== "MemberExpression" || nameOf(node.object) !== local) continue;
      const member = nameOf(node);
      // In `Icons[name]`, any text in the code may be the name.
      if (member === undefined) source.strings().forEach(add);
      else if (!add(member)) source.complain(node, unknown(member));
    }
  }
  return icons;
}
