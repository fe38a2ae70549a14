/** The script of the frame that shows one display's HTML. The frame has no origin, and no way to the network. */

addEventListener("message", ({ source, data }) => {
  if (source !== parent) return;
  const template = document.createElement("template");
  template.innerHTML = data;
  // The policy stops what these would fetch, but not a look-up of its host's name.
  const active = template.content.querySelectorAll(
    "script, iframe, object, embed, link, meta, base, template",
  );
  for (const element of active) element.remove();
  for (const link of template.content.querySelectorAll("a, area")) link.removeAttribute("href");
  document.body.replaceChildren(template.content);
  // biome-ignore lint/performance/useDomNodeTextContent: the text of a style element must not count
  if (active.length > 0 && !document.body.innerText.trim() && !document.querySelector("img, svg"))
    document.body.textContent = "This display needs scripts or the network, which the console doesn't allow.";
});

new ResizeObserver(() => {
  parent.postMessage({ height: Math.ceil(document.body.getBoundingClientRect().height) }, "*");
}).observe(document.body);
