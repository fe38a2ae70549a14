/** Decides which columns a report may show. Code that the trial never reached is taken to use all that it could. */
import { nameOf } from "../source";
import type { Site } from "./instrument";
import type { Program } from "./program";
import { keyOf } from "./tree";
import type { Trial } from "./trial";

/** Props whose text is shown as it is, or is looked up in the rows that the element was given. */
const fieldProps = /Field$|^(dataKey|nameKey|columns|series|sortBy)$/;
const textProps =
  /^(title|label|description|subtitle|placeholder|className|id|type|htmlFor|[xy]Label|aria-label)$/;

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
function namesInDoubt(program: Program, { watcher, withRows, transcript, looseKeys }: Trial): string[] {
  const { tree, sites, vocabulary } = program;
  const unread = sites.filter(
    (site) =>
      site.kind === "read" && !watcher.misreads.at(site).ran && program.usageOf(site).purpose !== "unused",
  );
  const seen = new Set([...withRows].map(({ node }) => node));
  const literals = vocabulary.literals.filter(({ node }) => {
    // With no controls, the trial has seen the one state that there is.
    if (transcript.length === 1) return false;
    const parent = tree.parentOf(node);
    if (parent?.type === "CallExpression" && nameOf(parent.callee) === "createElement") return false;
    const prop = tree.propOf(node);
    const element = tree.elementOf(tree.parentOf(prop));
    const isChosen = tree
      .ancestorsOf(node)
      .some((above) => /Conditional|Logical/.test(above.type) && prop && above.start > prop.start);
    if (element && seen.has(element) && fieldProps.test(keyOf(prop) ?? "") && !isChosen) return false;
    return !(parent === prop && textProps.test(keyOf(prop) ?? "") && element && isIntrinsicOrSeen(element));
  });
  function isIntrinsicOrSeen(element: Site["node"]): boolean {
    return (
      seen.has(element) || (element.type === "CallExpression" && element.arguments[0]?.type === "Literal")
    );
  }
  return [
    ...looseKeys,
    ...unread.map(({ key }) => key ?? ""),
    ...literals.flatMap(({ text }) => [text, text.split(/[.[]/)[0] ?? ""]),
  ];
}

/** For each of the trial's frames, the names of the columns to keep. */
export function neededColumns(program: Program, trial: Trial): string[][] {
  const everything = mayShowEverything(program, trial);
  const inDoubt = new Set(namesInDoubt(program, trial));
  return trial.data.frames.map(({ names, used }) =>
    names.filter((name) => everything || used.has(name) || inDoubt.has(name)),
  );
}
