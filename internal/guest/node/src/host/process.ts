// The code can replace the global, so the runner keeps its own. Importing
// "node:process" would have the bundle copy the whole object for each module.
export const { process } = globalThis;
