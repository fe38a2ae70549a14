import { type ComponentProps, createContext, type KeyboardEvent, useContext } from "react";
import { type ChoiceProps, useChoice } from "./choice";
import { findElement } from "./elements";

const Chosen = createContext<ReturnType<typeof useChoice>>([undefined, () => undefined]);

export function Tabs({ value, defaultValue, onValueChange, ...props }: ComponentProps<"div"> & ChoiceProps) {
  const first = findElement<{ value: string }>(props.children, TabsTrigger)?.props.value;
  const choice = useChoice({ value, defaultValue: defaultValue ?? first, onValueChange });
  return (
    <Chosen value={choice}>
      <div data-slot="tabs" {...props} />
    </Chosen>
  );
}

function moveByArrow(event: KeyboardEvent<HTMLElement>) {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (!step) return;
  const tabs = [...event.currentTarget.querySelectorAll<HTMLElement>("[role=tab]:enabled")];
  const next = tabs.at((tabs.indexOf(event.target as HTMLElement) + step) % tabs.length);
  next?.focus();
  next?.click();
}

export function TabsList(props: ComponentProps<"div">) {
  return <div data-slot="tabs-list" role="tablist" onKeyDown={moveByArrow} {...props} />;
}

export function TabsTrigger({ value, onClick, ...props }: ComponentProps<"button"> & { value: string }) {
  const [chosen, choose] = useContext(Chosen);
  const active = chosen === value;
  return (
    <button
      type="button"
      role="tab"
      data-slot="tabs-trigger"
      data-state={active ? "active" : "inactive"}
      aria-selected={active}
      onClick={(event) => {
        choose(value);
        onClick?.(event);
      }}
      {...props}
    />
  );
}

export function TabsContent({
  value,
  forceMount,
  ...props
}: ComponentProps<"div"> & { value: string; forceMount?: boolean }) {
  const [chosen] = useContext(Chosen);
  if (chosen !== value && !forceMount) return null;
  return <div data-slot="tabs-content" role="tabpanel" hidden={chosen !== value} {...props} />;
}
