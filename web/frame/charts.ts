/** The frame's script for a report that draws with Recharts. */
import { libraries } from "./libraries";
import { starter } from "./start";

export const start = starter(libraries);
