example_python() { run_on_sales python | has '"description":"Revenue by month","rows":2'; }
example_text() {
  local quoted
  quoted=$(paste -sd " ")
  api /v1/run <<<'{"code": "open(\"out.csv\", \"w\")", "policy": "strict"}' | has "$quoted"
}
example_js() { run_on_sales nodejs | has '"result":{"North":140,"South":250}'; }
example_json() { api /v1/run | has '"result":"1,234,567"'; }
