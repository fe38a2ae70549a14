/** The frame's script for a report that draws nothing with Recharts. */
import { Fragment } from "react";
import * as kit from "../../kit/plain";
import { starter } from "../start";

export const start = starter({ kit, recharts: {}, Theme: Fragment });
