/** The part of "@/components/charts" that needs no Recharts. */
export { formatCurrency, formatNumber, formatPercent } from "./format";
export { Heatmap } from "./heatmap";
export { KPI, KPI as KPICard, KPI as KPITile, KPI as Kpi, KPI as KpiCard, KPI as KpiTile } from "./kpi";
export { DataTable } from "./table";
