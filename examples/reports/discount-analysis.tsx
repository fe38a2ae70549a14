import * as Icons from "lucide-react";
import type * as React from "react";
import { DataTable, Heatmap, PieChart, ScatterChart } from "@/components/charts";
import { Badge } from "@/components/ui/badge";
import { cn } from "@/lib/utils";

type Order = {
  product: string;
  category: string;
  region: string;
  discount: number;
  revenue: number;
  profit: number;
  units: number;
};

function Finding({ good, children }: { good: boolean; children: React.ReactNode }) {
  const Icon = good ? Icons.ThumbsUp : Icons.ThumbsDown;
  return (
    <div
      className={cn(
        "flex gap-3 rounded-lg border p-4 text-sm",
        good ? "border-green-200 bg-green-50 text-green-900" : "border-red-200 bg-red-50 text-red-900",
      )}
    >
      <Icon className="size-[18px] shrink-0" />
      <span>{children}</span>
    </div>
  );
}

const DiscountAnalysis = () => {
  const orders: Order[] = load_dataframe("df_orders");
  const products = Object.entries(Object.groupBy(orders, (order) => order.product))
    .map(([product, own]) => {
      const revenue = own.reduce((sum, order) => sum + order.revenue, 0);
      return {
        product,
        category: own[0].category,
        revenue,
        margin: own.reduce((sum, order) => sum + order.profit, 0) / revenue,
      };
    })
    .sort((a, b) => b.margin - a.margin);

  return (
    <div className="space-y-4">
      <h1>What discounts cost</h1>
      <div className="grid gap-4 sm:grid-cols-2">
        <Finding good>{products[0].product} has the best margin.</Finding>
        <Finding good={false}>{products[products.length - 1].product} has the worst.</Finding>
      </div>
      <ScatterChart
        data={orders}
        xField="revenue"
        yField="profit"
        seriesField="category"
        sizeField="units"
        labelField="product"
        format="currency"
        xFormat="currency"
        title="Every order"
        description="Larger dots are more units"
      />
      <div className="grid gap-4 lg:grid-cols-2">
        <Heatmap
          data={orders}
          xField="region"
          yField="category"
          valueField="discount"
          aggregate="mean"
          format="percent"
          title="Mean discount"
        />
        <PieChart
          data={orders}
          xField="product"
          yField="profit"
          limit={6}
          format="currency"
          title="Share of profit"
        />
      </div>
      <DataTable
        data={products}
        title="Margins"
        columns={[
          { key: "product", header: "Product" },
          {
            key: "category",
            header: "Category",
            render: (value: string) => <Badge variant="outline">{value}</Badge>,
          },
          { key: "revenue", header: "Revenue", format: "currency" },
          { key: "margin", header: "Margin", format: "percent" },
        ]}
      />
    </div>
  );
};

export { DiscountAnalysis as default };
