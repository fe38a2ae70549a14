/** The frame's script for a report with the usual charts. */
import * as kit from "../../kit";
import { starter } from "../start";
import { Theme } from "../theme";
import * as recharts from "./common";

export const start = starter({ kit, recharts, Theme });
