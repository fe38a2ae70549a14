/** The sandbox stops a form before its submit event, so the event is sent by hand. Nothing is ever submitted. */

function submit(form: HTMLFormElement, submitter: HTMLElement | null = null): void {
  if (form.noValidate || form.reportValidity())
    form.dispatchEvent(new SubmitEvent("submit", { bubbles: true, cancelable: true, submitter }));
}

function isSubmitter(element: Element | null): element is HTMLButtonElement & { form: HTMLFormElement } {
  return (
    (element as HTMLButtonElement | null)?.type === "submit" && Boolean((element as HTMLButtonElement).form)
  );
}

/** Call it after React has the container, so that a report's own handlers come first. */
export function handleForms(container: HTMLElement): void {
  container.addEventListener("click", (event) => {
    const button = (event.target as Element).closest("button, input");
    if (event.defaultPrevented || !isSubmitter(button)) return;
    event.preventDefault();
    submit(button.form, button);
  });
  container.addEventListener("keydown", (event) => {
    const { target: field } = event;
    if (event.key !== "Enter" || event.defaultPrevented || event.isComposing) return;
    // In a form with a button, the browser turns Enter into a click on it.
    if (!(field instanceof HTMLInputElement) || !field.form || [...field.form.elements].some(isSubmitter))
      return;
    event.preventDefault();
    submit(field.form);
  });
  HTMLFormElement.prototype.requestSubmit = function (this: HTMLFormElement, submitter) {
    submit(this, submitter);
  };
}
