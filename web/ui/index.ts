export * from "./parts";
export * from "./select";
export * from "./tabs";
