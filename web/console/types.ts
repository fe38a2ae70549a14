/** The parts of the API's replies that the console reads. */

export interface Asset {
  id: string;
  url: string;
  expires_at?: string;
  name?: string;
  size?: number;
}

export interface Frame {
  id: string;
  name: string;
  rows: number;
  columns: { name: string; type: string }[];
  notes: string[] | null;
}

export interface WorkspaceFile extends Asset {
  path: string;
  size: number;
  frames: string[];
}

export interface Report extends Asset {
  title?: string;
  warnings: string[] | null;
  created_at: string;
}

export interface Step {
  index: number;
  kind: "model" | "tool" | "verify";
  status: "running" | "ok" | "failed";
  title: string;
  tool?: string;
  input?: string;
  output?: string;
  images?: Asset[];
}

export type Kind = "analysis" | "report";

export interface Turn {
  id: string;
  kind: Kind;
  status: "running" | "ok" | "asked" | "failed";
  question: string;
  answer?: string;
  error?: string;
  report?: Report;
  steps: Step[];
  images: Asset[];
  files: Asset[];
}

/** What a workspace may query. It is fixed when the workspace is made. */
export interface Source {
  datasource?: string;
  role?: string;
  variables?: Record<string, string | string[]>;
}

export interface Summary extends Source {
  id: string;
  title: string;
  updated_at: string;
}

export interface Workspace extends Summary {
  frames: Frame[];
  files: WorkspaceFile[];
  turns: Turn[];
}

/** One reading of an ambiguous file. */
export interface Choice {
  option: string;
  value: string;
  example: string;
}
