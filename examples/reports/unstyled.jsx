import { BarChart, DataTable, KPI, LineChart } from "@/components/charts";

function MonthlyResults() {
  const months = load_dataframe("df_monthly");
  const latest = months[months.length - 1];
  const missed = months.filter((row) => row.revenue < row.target);

  return (
    <div>
      <h1>Monthly results</h1>
      <p>
        Revenue was below target in <strong>{missed.length}</strong> of {months.length} months. The figures
        come from the <code>revenue</code> and <code>target</code> columns.
      </p>
      <KPI title="Customers" value={latest.customers} />
      <KPI
        title="Churn"
        value={latest.churn}
        format="percent"
        change={latest.churn / months[0].churn - 1}
        invert
      />
      <BarChart data={months} xField="month" yField="revenue" title="Revenue" />
      <LineChart
        data={months}
        xField="month"
        yField={["revenue", "target", "costs"]}
        title="Against target"
      />
      <h2>Months below target</h2>
      <ul>
        {missed.map((row) => (
          <li key={row.month}>
            {row.month}: short by {(row.target - row.revenue).toLocaleString()}
          </li>
        ))}
      </ul>
      <DataTable data={months} pageSize={6} />
    </div>
  );
}
