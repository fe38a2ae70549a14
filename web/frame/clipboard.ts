/** The frame is denied the Clipboard API. It may still copy as any page can, during a click. */

async function writeText(text: string): Promise<void> {
  const fill = (event: ClipboardEvent) => {
    event.preventDefault();
    event.clipboardData?.setData("text/plain", String(text));
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("the browser copies only when the reader clicks");
}

export function handleCopying(): void {
  Object.defineProperty(navigator, "clipboard", { value: { writeText } });
}
