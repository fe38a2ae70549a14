/** The API key. It lasts as long as the tab, unless the reader asks for more. */
import { byId, failure } from "./dom";

const item = "glovebox.key";
const dialog = byId<HTMLDialogElement>("sign-in");
const field = byId<HTMLInputElement>("key");
const problem = byId("key-problem");

/** Drops what a word processor or a chat puts around a key. A header could carry none of it. */
function unwrapped(text: string): string {
  return text.replace(/\p{Cf}/gu, "").replace(/^[\s‘-‟«»]+|[\s‘-‟«»]+$/g, "");
}

const strayCharacter = (key: string) => /[^ -~]/u.exec(key)?.[0];

export function storedKey(): string {
  const key = sessionStorage.getItem(item) ?? localStorage.getItem(item) ?? "";
  return strayCharacter(key) ? "" : key;
}

function forget(): void {
  sessionStorage.removeItem(item);
  localStorage.removeItem(item);
}

export function askForKey(): void {
  byId("change-key").hidden = false;
  byId("forget-key").hidden = !storedKey();
  if (!dialog.open) dialog.showModal();
}

async function check(key: string): Promise<void> {
  const stray = strayCharacter(key);
  if (stray) throw new Error(`A key can't hold the character ${stray}. Copy it again, as plain text.`);
  const { ok, status } = await fetch("v1/info", { headers: { Authorization: `Bearer ${key}` } });
  if (!ok)
    throw new Error(status === 401 ? "The server doesn't know this key." : `The server answered ${status}.`);
}

/** Nothing that the earlier key could see stays on the page. */
function startAfresh(): void {
  history.replaceState(null, "", location.pathname);
  location.reload();
}

export function startKeys(onFirstKey: () => void): void {
  byId("change-key").hidden = !storedKey();
  byId("change-key").onclick = askForKey;
  byId("forget-key").onclick = () => {
    forget();
    startAfresh();
  };
  byId("key-form").onsubmit = async (event) => {
    event.preventDefault();
    const [earlier, key] = [storedKey(), unwrapped(field.value)];
    try {
      await check(key);
    } catch (error) {
      return problem.replaceChildren(failure(error));
    }
    forget();
    (byId<HTMLInputElement>("remember").checked ? localStorage : sessionStorage).setItem(item, key);
    if (earlier && earlier !== key) return startAfresh();
    field.value = "";
    problem.replaceChildren();
    dialog.close();
    onFirstKey();
  };
}
