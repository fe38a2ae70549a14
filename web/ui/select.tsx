/**
 * The familiar compound Select, drawn as the browser's own: its list is never
 * clipped by the report's frame, and it suits phones and screen readers.
 */
import type { ComponentProps, ReactNode } from "react";
import { type ChoiceProps, useChoice } from "./choice";
import { elementsIn, findElement, textIn } from "./elements";

interface Parent {
  children?: ReactNode;
}

export function Select({
  value,
  defaultValue,
  onValueChange,
  onChange,
  children,
  ...props
}: ComponentProps<"select"> & ChoiceProps) {
  const [chosen = "", choose] = useChoice({ value, defaultValue, onValueChange });
  const {
    children: _,
    size: __,
    ...trigger
  } = findElement<ComponentProps<"select">>(children, SelectTrigger)?.props ?? {};
  const placeholder = findElement<{ placeholder?: string }>(children, SelectValue)?.props.placeholder;
  // The browser turns every value into text, but a report that lists numbers expects one back.
  const original = (text: string) =>
    [...elementsIn(children)]
      .map((element) => (element.props as ChoiceProps).value)
      .find((listed) => String(listed) === text);
  return (
    <select
      data-slot="select"
      aria-label={placeholder}
      {...props}
      {...trigger}
      value={chosen}
      onChange={(event) => {
        choose(original(event.target.value) ?? event.target.value);
        onChange?.(event);
      }}
    >
      {placeholder && chosen === "" && (
        <option value="" hidden>
          {placeholder}
        </option>
      )}
      {findElement(children, SelectContent) ?? children}
    </select>
  );
}

export function SelectContent({ children }: Parent) {
  return children;
}

export function SelectGroup({ children }: Parent) {
  const label = findElement<Parent>(children, SelectLabel);
  return label ? <optgroup label={textIn(label)}>{children}</optgroup> : children;
}

export function SelectItem({ value, disabled, children }: ComponentProps<"option">) {
  return (
    <option value={value} disabled={disabled}>
      {textIn(children)}
    </option>
  );
}

// Select reads the props of these; they draw nothing themselves.
export const SelectTrigger = () => null;
export const SelectValue = () => null;
export const SelectLabel = () => null;
export const SelectSeparator = () => null;
