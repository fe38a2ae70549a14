// One report with all that a reader can do to it.
import { BarChart, DataTable, Heatmap, KPI, PieChart } from "@/components/charts";
import { Badge } from "@/components/ui/badge";
import { Button } from "@/components/ui/button";
import { Tabs, TabsContent, TabsList, TabsTrigger } from "@/components/ui/tabs";
import { Bar, BarChart as Bars, LabelList, XAxis } from "recharts";

const Margin = ({ row }) => <Badge>{useMemo(() => Math.round((row.profit / row.revenue) * 100), [row])}%</Badge>;

export default function Reader() {
  const [orders, days, staff] = [load_dataframe("df_orders"), load_dataframe("df_days"), load_dataframe("df_staff")];
  const [asked, setAsked] = useState("nothing");
  const [copied, setCopied] = useState(false);
  const inJanuary = (field) => days.filter((r) => new Date(r[field]).getMonth() === 0).reduce((sum, r) => sum + r.amount, 0);
  const cells = Array.from({ length: 14 }, (_, n) => ({ team: `Team ${n + 1}`, row: "All", n }));
  return (
    <div className="space-y-4">
      <p>January {inJanuary("day")}, by the clock {inJanuary("at")}, last at {new Date(days[2].at).toLocaleString("en-GB")}</p>
      <DataTable className="days" data={days} />
      <div className="tiles grid grid-cols-4 gap-4">
        {[1, 2, 3, 4].map((n) => <KPI key={n} label="Revenue" value={1234567 * n} format="currency" />)}
      </div>
      <form onSubmit={(event) => setAsked(new FormData(event.target).get("q"))}>
        <input name="q" required /><Button id="ask">Ask</Button> Asked for {asked}.
      </form>
      <button id="copy" onClick={() => navigator.clipboard.writeText("North,1").then(() => setCopied(true))}>{copied ? "Copied" : "Copy"}</button>
      <textarea id="pasted" />
      <div className="legible">
        <p className="bg-yellow-400 text-gray-900">On yellow</p>
        <p className="bg-lime-300">On lime, with no colour of its own</p>
        <p style={{ background: "rgb(248, 250, 252)" }}>On rgb</p>
        <p style={{ background: "ivory", color: "navy" }}>Named colours</p>
        <p className="bg-gradient-to-r from-blue-50 to-indigo-100 text-gray-800">On a gradient</p>
        <p style={{ color: "darkslategray" }}>Dark on the page</p>
        <Bars width={300} height={160} data={staff}>
          <XAxis dataKey="id" tickFormatter={(id) => id.slice(-3)} />
          <Bar dataKey={() => 5} fill="#facc15">
            <LabelList dataKey="team" position="top" fill="#111827" className="above" />
            <LabelList dataKey="team" position="center" fill="#111827" className="within" />
          </Bar>
        </Bars>
      </div>
      <div dir="rtl" className="rtl">
        <BarChart data={orders} xField="product" yField="revenue" horizontal sort="asc" limit={2} title="המוצרים הקטנים" />
        <DataTable data={[{ מוצר: "שולחן", רווח: -1200, אזור: "צפון" }]} />
      </div>
      <PieChart data={orders} xField="region" yField="revenue" aggregate="mean" limit={2} format="integer" />
      <Heatmap data={cells} xField="team" yField="row" valueField="n" />
      <Tabs>
        <TabsList><TabsTrigger value="a">Margins</TabsTrigger><TabsTrigger value="b">All orders</TabsTrigger></TabsList>
        <TabsContent value="a">
          <DataTable className="margins" title="बिक्री रिपोर्ट" data={orders.slice(0, 12)} columns={[
            "date", "revenue",
            { label: "Cost", render: (_, row) => `$${Math.round(row.revenue - row.profit).toLocaleString("en")}` },
            { label: "Margin", render: (_, row) => <Margin row={row} /> },
          ]} />
        </TabsContent>
        <TabsContent value="b"><DataTable data={orders} /></TabsContent>
      </Tabs>
    </div>
  );
}
