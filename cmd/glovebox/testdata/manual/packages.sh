example_text() {
  local quoted
  quoted=$(paste -sd " ")
  { glovebox run - <<<'import roman' 2>&1 || true; } | has "$quoted"
}
