/** The only script that the frame starts with. The policy admits what it adds by hash. */
import { onShellMessage } from "./messages";

onShellMessage((message) => {
  if (message.type !== "load") return;
  Object.assign(window, { gloveboxLoad: message });
  document.head.append(Object.assign(document.createElement("style"), { textContent: message.styles }));
  document.head.append(Object.assign(document.createElement("script"), { textContent: message.script }));
});
