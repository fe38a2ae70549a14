import { DollarSign, TrendingDown, TrendingUp, Users } from "lucide-react";
import React from "react";
import {
  Bar,
  CartesianGrid,
  Cell,
  ComposedChart,
  Legend,
  Line,
  Pie,
  PieChart,
  ResponsiveContainer,
  Tooltip,
  XAxis,
  YAxis,
} from "recharts";

const COLORS = ["#3b82f6", "#10b981", "#f59e0b", "#8b5cf6"];

const StatCard = ({ title, value, icon: Icon, color }) => (
  <div className="bg-white rounded-xl shadow-sm border border-gray-200 p-6 flex items-center justify-between">
    <div>
      <p className="text-sm font-medium text-gray-500">{title}</p>
      <p className="text-2xl font-bold text-gray-900 mt-1">{value}</p>
    </div>
    <div className={`p-3 rounded-full bg-${color}-100`}>
      <Icon className={`h-6 w-6 text-${color}-600`} />
    </div>
  </div>
);

const Dashboard = () => {
  const monthly = load_dataframe("df_monthly");
  const orders = load_dataframe("df_orders");
  const categories = React.useMemo(() => {
    const totals = {};
    for (const order of orders) totals[order.category] = (totals[order.category] || 0) + order.revenue;
    return Object.entries(totals).map(([name, value]) => ({ name, value: Math.round(value) }));
  }, [orders]);
  const total = (key) => `$${(monthly.reduce((sum, row) => sum + row[key], 0) / 1e6).toFixed(2)}M`;

  return (
    <div className="min-h-screen bg-gray-50 p-8">
      <h1 className="text-3xl font-bold text-gray-900 mb-2">Financial Dashboard</h1>
      <p className="text-gray-600 mb-8">Fiscal year 2024</p>
      <div className="grid grid-cols-1 md:grid-cols-3 gap-6 mb-6">
        <StatCard title="Total Revenue" value={total("revenue")} icon={DollarSign} color="blue" />
        <StatCard title="Total Costs" value={total("costs")} icon={TrendingDown} color="amber" />
        <StatCard
          title="Customers"
          value={monthly.at(-1).customers.toLocaleString()}
          icon={Users}
          color="emerald"
        />
      </div>
      <div className="grid grid-cols-1 lg:grid-cols-[3fr_2fr] gap-6">
        <div className="bg-white rounded-xl shadow-sm border border-gray-200 p-6">
          <h2 className="text-lg font-semibold text-gray-800 mb-4 flex items-center gap-2">
            <TrendingUp size={18} /> Revenue vs Target
          </h2>
          <div className="h-[320px]">
            <ResponsiveContainer width="100%" height="100%">
              <ComposedChart data={monthly}>
                <CartesianGrid strokeDasharray="3 3" stroke="#eee" />
                <XAxis dataKey="month" />
                <YAxis tickFormatter={(value) => `$${value / 1000}k`} />
                <Tooltip formatter={(value) => `$${value.toLocaleString()}`} />
                <Legend />
                <Bar dataKey="revenue" name="Revenue" fill="#3b82f6" radius={[4, 4, 0, 0]} />
                <Line
                  type="monotone"
                  dataKey="target"
                  name="Target"
                  stroke="#f59e0b"
                  strokeWidth={2}
                  dot={false}
                />
              </ComposedChart>
            </ResponsiveContainer>
          </div>
        </div>
        <div className="bg-white rounded-xl shadow-sm border border-gray-200 p-6">
          <h2 className="text-lg font-semibold text-gray-800 mb-4">Sales by Category</h2>
          <ResponsiveContainer width="100%" height={320}>
            <PieChart>
              <Pie
                data={categories}
                dataKey="value"
                nameKey="name"
                outerRadius={95}
                label={({ percent }) => `${(percent * 100).toFixed(0)}%`}
              >
                {categories.map((entry, index) => (
                  <Cell key={entry.name} fill={COLORS[index % COLORS.length]} />
                ))}
              </Pie>
              <Tooltip />
              <Legend />
            </PieChart>
          </ResponsiveContainer>
        </div>
      </div>
    </div>
  );
};

export default Dashboard;
