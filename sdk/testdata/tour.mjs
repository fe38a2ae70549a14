// Calls every method of the client: with the arguments that it needs, and with one fewer.
import { APIError, Client } from "glovebox-client";

const box = new Client({ url: process.argv[1] });
for (const handle of [box, box.attach("x"), box.attachRun("x"), box.attachWorkspace("x")]) {
  for (let kind = Object.getPrototypeOf(handle); kind !== Object.prototype; kind = Object.getPrototypeOf(kind)) {
    for (const name of Object.getOwnPropertyNames(kind).filter((name) => name !== "constructor")) {
      for (const count of [handle[name].length, Math.max(0, handle[name].length - 1)]) {
        try {
          await handle[name](...Array(count).fill("x"));
        } catch (error) {
          if (count === handle[name].length && !(error instanceof APIError)) throw error;
        }
      }
    }
  }
}
