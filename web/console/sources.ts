/** The datasource and the role that a new chat begins with. */
import { call } from "./api";
import { byId } from "./dom";
import type { Source } from "./types";

const field = (id: string) => byId<HTMLInputElement>(id);

/** Reads "rep=3, region=EU, region=US". A name that is repeated has a list. */
function parseVariables(text: string): Source["variables"] {
  const variables = new Map<string, string | string[]>();
  for (const pair of text.split(/,(?=[^,=]*=)/).filter((pair) => pair.trim())) {
    const [, name, value = ""] = /^\s*(\w+)\s*=\s*([^=]*?)\s*$/.exec(pair) ?? [];
    if (!name) throw new Error(`Write variables as rep=3, region=EU. This is not one: ${pair}`);
    const earlier = variables.get(name);
    variables.set(name, earlier === undefined ? value : [earlier, value].flat());
  }
  return variables.size > 0 ? Object.fromEntries(variables) : undefined;
}

export function chosenSource(): Source {
  const datasource = field("datasource").value;
  if (!datasource) return {};
  return {
    datasource,
    role: field("role").value.trim() || undefined,
    variables: parseVariables(field("variables").value),
  };
}

export function describeSource({ datasource, role, variables = {} }: Source): string {
  const pairs = Object.entries(variables).map(([name, value]) => `${name}=${value}`);
  return [datasource, role && `as ${role}`, ...pairs].filter(Boolean).join(" · ");
}

export async function listDatasources(): Promise<void> {
  type Reply = { datasources: { name: string; needs_role: boolean }[] };
  const { datasources } = await call<Reply>("GET", "v1/datasources");
  const select = byId<HTMLSelectElement>("datasource");
  select.replaceChildren(new Option("Only my files", ""), ...datasources.map(({ name }) => new Option(name)));
  select.onchange = () => {
    const chosen = datasources.find(({ name }) => name === select.value);
    byId("under-role").hidden = !chosen;
    field("role").placeholder = chosen?.needs_role ? "Required" : "Optional";
  };
  byId("sources").hidden = datasources.length === 0;
}
