import { useState } from "react";

export interface ChoiceProps {
  value?: string | undefined;
  defaultValue?: string | undefined;
  onValueChange?: ((value: string) => void) | undefined;
}

/** A value that the report controls if it passes one, and the component otherwise. */
export function useChoice({ value, defaultValue, onValueChange }: ChoiceProps) {
  const [own, setOwn] = useState(defaultValue);
  const choose = (next: string) => {
    setOwn(next);
    onValueChange?.(next);
  };
  return [value ?? own, choose] as const;
}
