/** The console. It uses no package, so a host without Node can bundle it. */
import { call, Problem, setKey } from "./api";
import { listDatasources, startQuestions } from "./ask";
import { startUploads } from "./data";
import { byId, failure, onSubmit } from "./dom";
import { listReports } from "./reports";
import { offerFrame, startRunner } from "./run";

async function connect(): Promise<void> {
  const { version } = await call<{ version: string }>("GET", "v1/info");
  byId("version").textContent = version;
  byId("sign-in").hidden = true;
  await Promise.all([listReports(), listDatasources()]);
}

startRunner();
startUploads(offerFrame);
startQuestions();
onSubmit(byId("sign-in"), byId("key-problem"), () => {
  setKey(byId<HTMLInputElement>("key").value.trim());
  return connect();
});
connect().catch((error) => {
  // For want of a key, the form that asks for one is already shown.
  if (!(error instanceof Problem && error.status === 401)) byId("output").append(failure(error));
});
