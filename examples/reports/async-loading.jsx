import { Loader2 } from "lucide-react";
import {
  Area,
  AreaChart,
  CartesianGrid,
  ReferenceLine,
  ResponsiveContainer,
  Tooltip,
  XAxis,
  YAxis,
} from "recharts";

export default function CustomerGrowth() {
  const [rows, setRows] = useState([]);
  const [loading, setLoading] = useState(true);

  useEffect(() => {
    async function fetchData() {
      const data = await load_dataframe("df_monthly");
      setRows(
        data.map((row) => ({
          ...row,
          label: new Date(`${row.month}-15`).toLocaleString("en", { month: "short" }),
        })),
      );
      setLoading(false);
    }
    fetchData();
  }, []);

  if (loading) return <Loader2 className="animate-spin" />;

  const average = rows.reduce((sum, row) => sum + row.customers, 0) / rows.length;
  return (
    <div className="max-w-4xl mx-auto p-4">
      <div className="rounded-2xl bg-gradient-to-r from-indigo-600 to-violet-600 p-8 text-white mb-6">
        <h1 className="text-3xl font-bold">Customer growth</h1>
        <p className="mt-2 text-[15px] text-indigo-100">
          From {rows[0].customers} to {rows[rows.length - 1].customers} in twelve months
        </p>
      </div>
      <div className="rounded-2xl border bg-white p-4 dark:bg-slate-900">
        <ResponsiveContainer width="100%" height={300}>
          <AreaChart data={rows}>
            <CartesianGrid vertical={false} />
            <XAxis dataKey="label" />
            <YAxis />
            <Tooltip />
            <ReferenceLine y={average} strokeDasharray="4 4" label="Average" />
            <Area type="monotone" dataKey="customers" stroke="#6366f1" fill="#6366f1" fillOpacity={0.15} />
          </AreaChart>
        </ResponsiveContainer>
      </div>
    </div>
  );
}
