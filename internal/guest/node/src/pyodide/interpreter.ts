// Starts Pyodide so that it sees the jail as CPython would.
import { existsSync } from "node:fs";
import { createRequire } from "node:module";
import { writeAll } from "../host/descriptors";
import { pendingSignal } from "../host/interrupts";
import { process } from "../host/process";

/** The part of Pyodide's API that is used here. Its own declarations would add it to every Node install. */
export interface Pyodide {
  FS: {
    filesystems: { NODEFS: unknown };
    mkdirTree(path: string): void;
    mount(type: unknown, options: { root: string }, path: string): void;
    writeFile(path: string, data: Uint8Array): void;
    symlink(target: string, path: string): void;
    chdir(path: string): void;
  };
  setStdin(options: { stdin(): null }): void;
  setStdout(options: Writer): void;
  setStderr(options: Writer): void;
  setInterruptBuffer(buffer: Int32Array): void;
  pyimport(name: string): unknown;
}

interface Writer {
  write(data: Uint8Array): number;
}

interface Loader {
  loadPyodide(options: { env: NodeJS.ProcessEnv }): Promise<Pyodide>;
}

// The jail's real directories, so that its quota and the strict policy apply, and files come back.
const MOUNTS = ["/work", "/tmp", "/data", "/opt/glovebox", "/usr/share/zoneinfo"];

function writerTo(fd: number): Writer {
  return {
    write(data) {
      writeAll(fd, data);
      return data.length;
    },
  };
}

export async function startInterpreter(): Promise<Pyodide> {
  const { loadPyodide } = createRequire(__filename)("pyodide") as Loader;
  const pyodide = await loadPyodide({ env: { ...process.env } });
  const { FS } = pyodide;
  for (const path of MOUNTS.filter(existsSync)) {
    FS.mkdirTree(path);
    FS.mount(FS.filesystems.NODEFS, { root: path }, path);
  }
  FS.mkdirTree("/mnt");
  FS.symlink("/work", "/mnt/data");
  FS.chdir("/work");
  pyodide.setStdin({ stdin: () => null });
  pyodide.setStdout(writerTo(1));
  pyodide.setStderr(writerTo(2));
  pyodide.setInterruptBuffer(pendingSignal);
  return pyodide;
}
