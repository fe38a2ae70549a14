import { DollarSign, Package, Percent, ShoppingCart } from "lucide-react";
import { AreaChart, BarChart, DataTable, KPI, PieChart } from "@/components/charts";

const sum = (rows, field) => rows.reduce((total, row) => total + row[field], 0);

export default function SalesOverview() {
  const orders = load_dataframe("df_orders");
  const byMonth = orders.map((order) => ({ ...order, month: order.date.slice(0, 7) }));
  const h1 = orders.filter((order) => order.date < "2024-07");
  const h2 = orders.filter((order) => order.date >= "2024-07");
  const growth = (field) => sum(h2, field) / sum(h1, field) - 1;

  return (
    <div className="space-y-5">
      <header>
        <h1>Sales overview, 2024</h1>
        <p className="mt-1 text-muted-foreground">
          Changes compare the second half of the year with the first.
        </p>
      </header>
      <div className="grid grid-cols-2 gap-4 lg:grid-cols-4">
        <KPI
          label="Revenue"
          value={sum(orders, "revenue")}
          format="currency"
          change={growth("revenue")}
          icon={DollarSign}
        />
        <KPI label="Orders" value={orders.length} change={h2.length / h1.length - 1} icon={ShoppingCart} />
        <KPI label="Units" value={sum(orders, "units")} change={growth("units")} icon={Package} />
        <KPI
          label="Margin"
          value={sum(orders, "profit") / sum(orders, "revenue")}
          format="percent"
          description="after discounts"
          icon={Percent}
        />
      </div>
      <div className="grid gap-4 lg:grid-cols-2">
        <AreaChart
          data={byMonth}
          xField="month"
          yField={["revenue", "profit"]}
          format="currency"
          title="Revenue and profit"
          height={230}
        />
        <PieChart
          data={orders}
          xField="region"
          yField="revenue"
          format="currency"
          title="Revenue by region"
        />
      </div>
      <BarChart
        data={orders}
        xField="product"
        yField="revenue"
        sort="desc"
        format="currency"
        title="Best-selling products"
      />
      <DataTable
        data={orders}
        title="Orders"
        sortBy="revenue"
        columns={["order_id", "date", "region", "product", "units", { field: "revenue", format: "currency" }]}
      />
    </div>
  );
}
