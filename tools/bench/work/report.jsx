import { BarChart } from "@/components/charts";

export default function Revenue() {
  const rows = load_dataframe("df_revenue");
  const total = rows.reduce((sum, row) => sum + row.revenue, 0);
  return (
    <section className="space-y-4">
      <h2>Revenue by region</h2>
      <BarChart data={rows} xField="region" yField="revenue" title="This year" />
      <p>In all: {total.toLocaleString()}</p>
    </section>
  );
}
