import { BarChart, formatCurrency } from "@/components/charts";

const styles = {
  page: { minHeight: "100vh", padding: 24, color: "#222" },
  tiles: {
    display: "grid",
    gridTemplateColumns: "repeat(auto-fit, minmax(150px, 1fr))",
    gap: 16,
    margin: "20px 0",
  },
  tile: { background: "#f0f4ff", border: "1px solid #dbe3f8", borderRadius: 10, padding: 16 },
};

export default async function Quarters() {
  const [months, orders] = await Promise.all([load_dataframe("df_monthly"), load_dataframe("df_orders")]);
  const quarters = [1, 2, 3, 4].map((quarter) => {
    const own = months.slice(quarter * 3 - 3, quarter * 3);
    const total = (field) => own.reduce((sum, row) => sum + row[field], 0);
    return {
      quarter: `Q${quarter}`,
      revenue: total("revenue"),
      costs: total("costs"),
      gap: total("revenue") - total("target"),
    };
  });

  return (
    <div style={styles.page}>
      <h1>Quarterly review</h1>
      <div style={styles.tiles}>
        {quarters.map(({ quarter, revenue, gap }) => (
          <div key={quarter} style={styles.tile}>
            <div style={{ color: "#666", fontSize: 13 }}>{quarter}</div>
            <div style={{ fontSize: 22, fontWeight: 600 }}>{formatCurrency(revenue)}</div>
            <div style={{ color: gap >= 0 ? "#15803d" : "#b91c1c", fontSize: 13 }}>
              {formatCurrency(gap)} to target
            </div>
          </div>
        ))}
      </div>
      <BarChart
        data={quarters}
        xField="quarter"
        yField={["revenue", "costs"]}
        format="currency"
        title="Revenue and costs"
      />
      <BarChart
        data={months.map((row) => ({ month: row.month, gap: row.revenue - row.target }))}
        xField="month"
        yField="gap"
        format="currency"
        title="Distance from target"
      />
      <p style={{ color: "#666" }}>The order book holds {orders.length} orders.</p>
    </div>
  );
}
