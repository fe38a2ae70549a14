"use client";

import { type FC, useMemo, useState } from "react";
import { BarChart, LineChart } from "@/components/charts";
import { Button } from "@/components/ui/button";
import { Card, CardContent, CardDescription, CardHeader, CardTitle } from "@/components/ui/card";
import { Select, SelectContent, SelectItem, SelectTrigger, SelectValue } from "@/components/ui/select";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";

interface Order {
  date: string;
  region: string;
  channel: string;
  category: string;
  revenue: number;
  profit: number;
}

type Metric = "revenue" | "profit";

export const RegionalExplorer: FC = () => {
  const orders = load_dataframe("df_orders") as Order[];
  const [region, setRegion] = useState<string>("all");
  const [metric, setMetric] = useState<Metric>("revenue");
  const regions = [...new Set(orders.map((order) => order.region))].sort();
  const shown = useMemo(
    () =>
      orders
        .filter((order) => region === "all" || order.region === region)
        .map((order) => ({ ...order, month: order.date.slice(0, 7) })),
    [orders, region],
  );

  return (
    <div className="container mx-auto p-6 space-y-6">
      <div className="flex flex-wrap items-center justify-between gap-4">
        <h1 className="text-2xl font-bold tracking-tight">Regional explorer</h1>
        <div className="flex gap-2">
          <Select value={region} onValueChange={setRegion}>
            <SelectTrigger className="w-[170px]">
              <SelectValue placeholder="Region" />
            </SelectTrigger>
            <SelectContent>
              <SelectItem value="all">All regions</SelectItem>
              {regions.map((name) => (
                <SelectItem key={name} value={name}>
                  {name}
                </SelectItem>
              ))}
            </SelectContent>
          </Select>
          {(["revenue", "profit"] as const).map((name) => (
            <Button
              key={name}
              variant={metric === name ? "default" : "outline"}
              className="capitalize"
              onClick={() => setMetric(name)}
            >
              {name}
            </Button>
          ))}
        </div>
      </div>
      <Tabs defaultValue="channels">
        <TabsList>
          <TabsTrigger value="channels">Channels</TabsTrigger>
          <TabsTrigger value="categories">Categories</TabsTrigger>
        </TabsList>
        <TabsContent value="channels">
          <Card>
            <CardHeader>
              <CardTitle>By channel</CardTitle>
              <CardDescription>{shown.length} orders</CardDescription>
            </CardHeader>
            <CardContent>
              <BarChart
                data={shown}
                xField="month"
                yField={metric}
                seriesField="channel"
                stacked
                format="currency"
                height={340}
              />
            </CardContent>
          </Card>
        </TabsContent>
        <TabsContent value="categories">
          <LineChart
            data={shown}
            xField="month"
            yField={metric}
            seriesField="category"
            format="currency"
            title="By category"
          />
        </TabsContent>
      </Tabs>
    </div>
  );
};
