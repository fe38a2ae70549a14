/** Decides which columns a report may show. Code that the trial never reached is taken to use all that it could. */

import type { AnyNode } from "acorn";
import { nameOf } from "../source";
import type { Site } from "./instrument";
import type { Program } from "./program";
import { contains, isCallOf, keyOf, type Tree } from "./tree";
import type { Trial } from "./trial";

/** Props whose text is looked up in the rows that the element was given, and those whose text is only shown. */
const fieldProps = /Field$|^(dataKey|nameKey|columns|series|sortBy)$/;
const textProps = /^(title|label|description|subtitle|className|name|[xy]Label)$/;
/** By these a report may change with no reader's help. */
const watchers = /^(setInterval|addEventListener|requestAnimationFrame|matchMedia|innerWidth|\w+Observer)$/;

/** Whether the page that the trial saw is the only one that there is. */
function hasOneState({ tree, vocabulary }: Program, { transcript }: Trial): boolean {
  const hasHandlers = [...vocabulary.props].some((prop) => /^on[A-Z]/.test(prop));
  return (
    transcript.length === 1 && !hasHandlers && !tree.nodes.some((node) => watchers.test(nameOf(node) ?? ""))
  );
}

/** Whether a text of the code may come to be used as a column's name, in a way that the trial hasn't seen. */
function mayName(literal: AnyNode, tree: Tree, seen: Set<AnyNode>): boolean {
  const parent = tree.parentOf(literal);
  if (isCallOf(parent, "createElement")) return false;
  const prop = tree.propOf(literal);
  const element = tree.elementOf(tree.parentOf(prop));
  if (!prop || element?.type !== "CallExpression") return true;
  const name = keyOf(prop) ?? "";
  // An option's value reaches a handler.
  if (element.arguments[0]?.type === "Literal")
    return parent !== prop || /^(value|defaultValue|data-.*)$/.test(name);
  const isChosen = tree
    .ancestorsOf(literal)
    .some((above) => /Conditional|Logical/.test(above.type) && contains(prop, above));
  return !seen.has(element) || isChosen || !(fieldProps.test(name) || textProps.test(name));
}

function mayShowEverything(program: Program, { watcher, explorer, withRows }: Trial): boolean {
  const isWholeTable = ({ node }: Site) => {
    const [type, props] = node.type === "CallExpression" ? node.arguments : [];
    const hasColumns =
      props?.type === "ObjectExpression" && props.properties.some((prop) => keyOf(prop) === "columns");
    return nameOf(type) === "DataTable" && !hasColumns;
  };
  const unseen = (site: Site) =>
    site.kind === "whole" ? !watcher.reached.has(site) : isWholeTable(site) && !withRows.has(site);
  return program.sites.some(unseen) || (watcher.computesNames && explorer.incomplete);
}

/** The names in the code that the trial hasn't accounted for. */
function namesInDoubt(program: Program, trial: Trial): string[] {
  const { tree, sites, vocabulary } = program;
  const { watcher, withRows, looseKeys } = trial;
  const unread = sites.filter(
    (site) =>
      site.kind === "read" && !watcher.misreads.at(site).ran && program.usageOf(site).purpose !== "unused",
  );
  const seen = new Set([...withRows].map(({ node }) => node));
  const literals = hasOneState(program, trial)
    ? []
    : vocabulary.literals.filter(({ node }) => mayName(node, tree, seen));
  return [
    ...looseKeys,
    ...unread.map(({ key }) => key ?? ""),
    ...literals.flatMap(({ text }) => [text, text.split(/[.[]/)[0] ?? ""]),
  ];
}

/** For each of the trial's frames, the names of the columns to keep. */
export function neededColumns(program: Program, trial: Trial): string[][] {
  const everything = !hasOneState(program, trial) && mayShowEverything(program, trial);
  const inDoubt = new Set(namesInDoubt(program, trial));
  return trial.data.frames.map(({ names, used }) =>
    names.filter((name) => everything || used.has(name) || inDoubt.has(name)),
  );
}
