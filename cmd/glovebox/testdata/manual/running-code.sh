example_python() { run_on_sales python | has '"description":"Revenue by month","rows":2'; }
example_text() {
  local quoted
  quoted=$(paste -sd " ")
  api /v1/run <<<'{"code": "open(\"out.csv\", \"w\")", "policy": "strict"}' | has "$quoted"
}
