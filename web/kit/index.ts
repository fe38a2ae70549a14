/** "@/components/charts". */
export { BarChart } from "./bar";
export { AreaChart, LineChart } from "./line";
export { PieChart } from "./pie";
export * from "./plain";
export { ScatterChart } from "./scatter";
