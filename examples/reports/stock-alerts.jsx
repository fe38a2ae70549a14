import { AlertTriangle, CheckCircle2, Download } from "lucide-react";
import { Alert, AlertDescription, AlertTitle } from "@/components/ui/alert";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Card, CardContent, CardHeader, CardTitle } from "@/components/ui/card";
import { Progress } from "@/components/ui/progress";
import { Table, TableBody, TableCell, TableHead, TableHeader, TableRow } from "@/components/ui/table";

function Status({ item }) {
  if (item.on_hand === 0) return <Badge variant="destructive">Out of stock</Badge>;
  if (item.on_hand < item.reorder_level) return <Badge className="bg-amber-100 text-amber-800">Low</Badge>;
  return (
    <Badge variant="secondary">
      <CheckCircle2 /> In stock
    </Badge>
  );
}

export default function StockAlerts() {
  const stock = load_dataframe("df_stock");
  const low = stock.filter((item) => item.on_hand < item.reorder_level);

  const exportList = () => {
    const lines = ["sku,product", ...low.map((item) => `${item.sku},"${item.product}"`)];
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([lines.join("\n")], { type: "text/csv" }));
    link.download = "reorder.csv";
    link.click();
  };

  return (
    <div className="p-6 max-w-5xl mx-auto space-y-4">
      <div className="flex items-center justify-between">
        <h1 className="text-2xl font-semibold">Stock alerts</h1>
        <Button variant="outline" size="sm" onClick={exportList}>
          <Download /> Reorder list
        </Button>
      </div>
      <Alert variant="destructive">
        <AlertTriangle className="h-4 w-4" />
        <AlertTitle>{low.length} products need reordering</AlertTitle>
        <AlertDescription>{low.map((item) => item.product).join(", ")}</AlertDescription>
      </Alert>
      <Card>
        <CardHeader>
          <CardTitle>Warehouse</CardTitle>
        </CardHeader>
        <CardContent>
          <Table>
            <TableHeader>
              <TableRow>
                <TableHead>Product</TableHead>
                <TableHead>Status</TableHead>
                <TableHead className="text-right">On hand</TableHead>
                <TableHead className="w-[160px]">Cover</TableHead>
                <TableHead>Last delivery</TableHead>
              </TableRow>
            </TableHeader>
            <TableBody>
              {stock.map((item) => (
                <TableRow key={item.sku}>
                  <TableCell className="font-medium">{item.product}</TableCell>
                  <TableCell>
                    <Status item={item} />
                  </TableCell>
                  <TableCell className="text-right">{item.on_hand}</TableCell>
                  <TableCell>
                    <Progress value={(item.on_hand / (item.reorder_level * 4)) * 100} />
                  </TableCell>
                  <TableCell className="text-muted-foreground">{item.last_delivery ?? "Never"}</TableCell>
                </TableRow>
              ))}
            </TableBody>
          </Table>
        </CardContent>
      </Card>
    </div>
  );
}
