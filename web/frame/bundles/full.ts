/** The frame's script for a report that may use any part of Recharts. */
import * as recharts from "recharts";
import * as kit from "../../kit";
import { starter } from "../start";
import { Theme } from "../theme";

export const start = starter({ kit, recharts, Theme });
