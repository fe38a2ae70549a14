/** A report can follow only the links that frame/links.ts carries out. */

/** Says why a link would do nothing, if it would. */
export function linkFault(link: Element): { message: string; suggestion: string } | undefined {
  const address = link.getAttribute(link.localName === "form" ? "action" : "href") ?? "";
  const file = link.getAttribute("download");
  // React gives a form whose action is a function an address that begins with "javascript:".
  if (/^(#|javascript:|$)/.test(address)) return undefined;
  if (file !== null && /^(blob|data):/.test(address)) {
    if (file.endsWith(".csv")) return undefined;
    const message = `a report can't download "${file}"`;
    return {
      message,
      suggestion: "it can save only CSV, under a name that ends in .csv; DataTable has a button for that",
    };
  }
  const message = `a report can't open "${address.slice(0, 80)}", or any other address`;
  return {
    message,
    suggestion: "show the address as text, or let a button copy it with navigator.clipboard.writeText",
  };
}
