import { Heatmap, LineChart, ScatterChart } from "@/components/charts";

const traffic = await load_dataframe("df_traffic");
const rows = traffic.map((row) => ({
  ...row,
  days: ["Sat", "Sun"].includes(row.weekday) ? "Weekend" : "Weekday",
}));
const peak = rows.reduce((a, b) => (b.visits > a.visits ? b : a));

export function TrafficReport() {
  return (
    <main className="flex flex-col gap-4">
      <h1>When the site is busy</h1>
      <p className="text-gray-600">
        The peak is {peak.visits.toLocaleString()} visits, on {peak.weekday} at {peak.hour}:00.
      </p>
      <Heatmap data={rows} xField="hour" yField="weekday" valueField="visits" title="Visits by hour" />
      <div className="grid gap-4 md:grid-cols-2">
        <LineChart
          data={rows}
          xField="hour"
          yField="visits"
          seriesField="days"
          aggregate="mean"
          title="A typical day"
          xLabel="Hour"
          yLabel="Visits"
        />
        <ScatterChart
          data={rows}
          xField="visits"
          yField="latency_ms"
          seriesField="days"
          title="Latency rises with load"
          yLabel="Latency (ms)"
        />
      </div>
    </main>
  );
}
