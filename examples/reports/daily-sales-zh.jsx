import { AreaChart, BarChart, KPI, LineChart } from "@/components/charts";

const FRAME = "df_orders";
const CATEGORIES = { Furniture: "家具", Electronics: "电子产品", Lighting: "照明", Supplies: "办公用品" };

function App() {
  const orders = load_dataframe(FRAME).map((order) => ({
    ...order,
    品类: CATEGORIES[order.category],
    月份: order.date.slice(0, 7),
  }));
  const losses = orders.filter((order) => order.profit < 0);

  return (
    <div className="space-y-4">
      <Header count={orders.length} />
      <div className="flex flex-wrap gap-4">
        <KPI label="销售额" value={orders.reduce((sum, order) => sum + order.revenue, 0)} currency="CNY" />
        <KPI label="销量" value={orders.reduce((sum, order) => sum + order.units, 0)} unit="件" />
      </div>
      <LineChart
        data={orders}
        xField="date"
        series={[{ field: "revenue", label: "销售额" }]}
        currency="CNY"
        title="每日销售额"
      />
      <div className="grid gap-4 md:grid-cols-2">
        <AreaChart data={orders} xField="月份" yField="units" seriesField="品类" stacked title="各品类销量" />
        <BarChart data={losses} xField="品类" yField="profit" title="亏损订单" />
      </div>
    </div>
  );
}

function Header({ count }) {
  return <h1>销售日报（{count} 笔订单）</h1>;
}
