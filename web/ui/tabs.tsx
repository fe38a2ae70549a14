import { type ComponentProps, createContext, type KeyboardEvent, useContext } from "react";
import { usePaper } from "../kit/settings";
import { type ChoiceProps, useChoice } from "./choice";
import { elementsIn, textIn } from "./elements";

const Chosen = createContext<ReturnType<typeof useChoice>>([undefined, () => undefined]);

/** What each tab's trigger says, by its value. */
const Names = createContext(new Map<unknown, string>());

export function Tabs({ value, defaultValue, onValueChange, ...props }: ComponentProps<"div"> & ChoiceProps) {
  const triggers = [...elementsIn(props.children)].filter(({ type }) => type === TabsTrigger);
  const first = (triggers[0]?.props as ChoiceProps | undefined)?.value;
  const choice = useChoice({ value, defaultValue: defaultValue ?? first, onValueChange });
  return (
    <Chosen value={choice}>
      <Names
        value={new Map(triggers.map(({ props }) => [(props as ChoiceProps).value, textIn(props.children)]))}
      >
        <div data-slot="tabs" {...props} />
      </Names>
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
  const name = useContext(Names).get(value);
  const paper = usePaper();
  if (chosen !== value && !forceMount && !paper) return null;
  // Paper has no tabs to click, so each is printed under its name.
  return (
    <>
      {paper && <h2 className="gb-tab-name">{name || value}</h2>}
      <div data-slot="tabs-content" role="tabpanel" hidden={chosen !== value && !paper} {...props} />
    </>
  );
}
