example_json() { api /v1/run | has '"result":"1,234,567"'; }
