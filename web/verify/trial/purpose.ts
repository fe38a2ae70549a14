/** Says what the code does with a value that it reads, and so what harm it does if there is none. */
import type { AnyNode } from "acorn";
import { contains, isCallOf, keyOf, keyTestOf, type Tree } from "./tree";

/**
 * From the least harm: the value is never used; it is a React key or a colour; the code asks whether
 * there is one; it is counted, compared or shown.
 */
const purposes = ["unused", "cosmetic", "optional", "figure"] as const;
export type Purpose = (typeof purposes)[number];

export interface Usage {
  purpose: Purpose;
  /** Where the value stands: the read itself, or the uses of the variable that it is put in. */
  places: AnyNode[];
  /** What takes its place if there is none, as `row.sum` does in `row.total ?? row.sum`. */
  alternatives: AnyNode[];
}

const cosmeticProps = ["fill", "stroke", "color", "style", "className", "id"];

function isFallback(node: AnyNode | undefined): node is AnyNode & { type: "LogicalExpression" } {
  return node?.type === "LogicalExpression" && node.operator !== "&&";
}

function operandsOf(node: AnyNode): AnyNode[] {
  return isFallback(node) ? [...operandsOf(node.left), ...operandsOf(node.right)] : [node];
}

/** The whole of `a ?? b ?? c`, given a part. */
function chainOf(node: AnyNode, tree: Tree): AnyNode {
  const parent = tree.parentOf(node);
  return isFallback(parent) ? chainOf(parent, tree) : node;
}

function isZero(node: AnyNode | undefined): boolean {
  return node?.type === "Literal" && node.value === 0;
}

function isComparison(node: AnyNode): boolean {
  return node.type === "BinaryExpression" && /^[<>=!]/.test(node.operator);
}

/** Climbs out of what only converts a value, as `Number(row.total)` does. */
function converted(node: AnyNode, tree: Tree): AnyNode {
  const parent = tree.parentOf(node);
  const converts =
    parent?.type === "ChainExpression" ||
    (parent?.type === "UnaryExpression" && parent.operator === "+") ||
    isCallOf(parent, "Number", "parseFloat", "parseInt", "String");
  return parent && converts ? converted(parent, tree) : node;
}

/** The whole of a test for whether there is a value, such as `typeof row.total === "number"`. */
function presenceTest(node: AnyNode, tree: Tree): AnyNode | undefined {
  const parent = tree.parentOf(node);
  if (parent?.type === "UnaryExpression" && parent.operator === "typeof") return tree.parentOf(parent);
  if (parent?.type === "UnaryExpression" && parent.operator === "!") return parent;
  if (parent?.type === "BinaryExpression" && /^(null|void 0|undefined)$/.test(tree.textOf(parent.right)))
    return parent;
  if (parent?.type === "LogicalExpression" && parent.left === node) return node;
  if (parent?.type === "MemberExpression" && parent.optional && parent.object === node) return node;
  if (parent?.type === "CallExpression" && parent.optional && parent.callee === node) return node;
  return parent && "test" in parent && parent.test === node ? node : undefined;
}

function usageAt(read: AnyNode, tree: Tree): Usage {
  const usage = (purpose: Purpose, alternatives: AnyNode[] = []) => ({
    purpose,
    places: [read],
    alternatives,
  });
  const prop = keyOf(tree.propOf(read));
  if (prop === "key") return usage("cosmetic");
  const node = converted(read, tree);
  const parent = tree.parentOf(node);
  if (parent?.type === "VariableDeclarator" && parent.id.type === "Identifier") {
    const usage = usageOfVariable(parent.id, tree);
    return { ...usage, places: [read, ...usage.places] };
  }
  if (isFallback(parent)) {
    const chain = chainOf(parent, tree);
    const operands = operandsOf(chain);
    const isStyle = cosmeticProps.includes(prop ?? "") && tree.parentOf(chain)?.type === "Property";
    // In `row.returned || row.days > 5`, the second is another condition, and no stand-in for the first.
    const standIns = operands.filter((operand) => parent.operator === "??" || !isComparison(operand));
    return usage(isStyle ? "cosmetic" : isZero(operands.at(-1)) ? "figure" : "optional", standIns);
  }
  const test = presenceTest(node, tree);
  if (!test)
    return usage(parent?.type === "Property" && tree.propOf(node) === parent ? "optional" : "figure");
  const choice = tree.parentOf(test);
  const branches = choice?.type === "ConditionalExpression" ? [choice.consequent, choice.alternate] : [];
  const repeats = branches.some((branch) => tree.textOf(branch) === tree.textOf(read));
  return usage("optional", repeats ? branches : []);
}

const following = new Set<AnyNode>();

function usageOfVariable(declared: AnyNode, tree: Tree, at = (use: AnyNode) => usageAt(use, tree)): Usage {
  // A name that is declared twice may lead back to itself.
  if (following.has(declared)) return { purpose: "unused", places: [], alternatives: [] };
  following.add(declared);
  const usages = tree.usesOf(declared).map(at);
  following.delete(declared);
  return {
    purpose: purposes[Math.max(0, ...usages.map(({ purpose }) => purposes.indexOf(purpose)))] ?? "figure",
    places: usages.flatMap(({ places }) => places),
    alternatives: usages.flatMap(({ alternatives }) => alternatives),
  };
}

function branchesOf(choice: AnyNode | undefined, tree: Tree): AnyNode[] {
  if (choice?.type !== "ConditionalExpression" && choice?.type !== "IfStatement") return [];
  // After an early return, the block around it is the other branch.
  const returns = /^\W*return\b/.test(tree.textOf(choice.consequent));
  const other = choice.alternate ?? (returns ? tree.parentOf(choice) : undefined);
  return other ? [choice.consequent, other] : [];
}

/** A test for a key may choose between two columns, or between two names that are checked where they are used. */
function usageOfKeyTest(test: AnyNode, key: string, tree: Tree, negated = false): Usage {
  const parent = tree.parentOf(test);
  if (parent?.type === "UnaryExpression" && parent.operator === "!")
    return usageOfKeyTest(parent, key, tree, !negated);
  if (parent?.type === "VariableDeclarator" && parent.id.type === "Identifier")
    return usageOfVariable(parent.id, tree, (use) => usageOfKeyTest(use, key, tree, negated));
  if (isFallback(parent)) {
    const others = operandsOf(chainOf(parent, tree)).filter((operand) => keyTestOf(operand));
    return { purpose: "optional", places: [test], alternatives: others };
  }
  const branches = branchesOf(parent, tree);
  const ifPresent = negated ? branches[1] : parent?.type === "IfStatement" ? parent.consequent : branches[0];
  const inside = tree.nodes.filter((node) => ifPresent && contains(ifPresent, node));
  const isChosen = (node: AnyNode) =>
    node === ifPresent || /^(Assignment|Return)/.test(tree.parentOf(node)?.type ?? "");
  const choosesName = inside.some((node) => node.type === "Literal" && node.value === key && isChosen(node));
  const readsIt = inside.some((node) => keyOf(node) === key);
  return {
    purpose: choosesName ? "cosmetic" : "optional",
    places: [test],
    alternatives: readsIt ? branches : [],
  };
}

/** `read` is a member expression, a test for a key, or a property of a destructuring pattern. */
export function usageOf(read: AnyNode, tree: Tree): Usage {
  const test = keyTestOf(read);
  if (test) return usageOfKeyTest(read, test.key, tree);
  if (read.type !== "Property") return usageAt(read, tree);
  const { value } = read as { value: AnyNode };
  const target = value.type === "AssignmentPattern" ? value.left : value;
  if (target.type !== "Identifier") return { purpose: "figure", places: [read], alternatives: [] };
  const usage = usageOfVariable(target, tree);
  const hasDefault = value.type === "AssignmentPattern" && !isZero(value.right);
  return hasDefault && usage.purpose === "figure" ? { ...usage, purpose: "optional" } : usage;
}

/** As `usageOf`, but of all that a miss skips, as in `rows.sales?.at(0) ?? 0`. A pattern's default is an alternative. */
export function usageOfChain(read: AnyNode, tree: Tree): Usage {
  if (read.type === "Property" && read.value.type === "AssignmentPattern")
    return { ...usageOf(read, tree), alternatives: [read.value.right] };
  const chain = tree
    .ancestorsOf(read)
    .find(({ type, start }) => type === "ChainExpression" && start === read.start);
  return usageOf(chain ?? read, tree);
}
