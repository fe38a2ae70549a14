# report NAME FILE posts its input as a report over that frame.
report() { api /v1/reports <<<"{\"code\": $(as_json), \"frames\": {\"$1\": \"$(import_frame "$2")\"}}"; }

example_jsx() { report df_orders examples/reports/orders.csv | has '"url":'; }

# The diagnostic that the page quotes, from code that has its line.
example_json() {
  local quoted
  quoted=$("$PYTHON" -c 'import json, sys; print(json.dumps(json.load(sys.stdin), sort_keys=True))')
  printf 'month,sales\nJan,1\n' >months.csv
  report df_months months.csv <<'END' | "$PYTHON" -c 'import json, sys; print(json.dumps(json.load(sys.stdin), sort_keys=True))' | has "$quoted"
import { BarChart } from "@/components/charts";

export default function Report() {
  const rows = load_dataframe("df_months");
  return <BarChart data={rows} xField="month" yField="sale" />;
}
END
}

# It needs a page around it. The API's tests send and await the same messages in a browser.
example_js() { node --check -; }
