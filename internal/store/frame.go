package store

// Frame describes an immutable Arrow IPC file.
type Frame struct {
	ID          string   `json:"id"`
	Description string   `json:"description"`
	Rows        int64    `json:"rows"`
	Columns     []Column `json:"columns"`
	Origin      Origin   `json:"origin"`
	// Lineage is inherited by whatever is derived from the frame.
	Lineage Lineage `json:"-"`
}

// Column is a column as it appears in JSON, CSV and reports.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// Origin says where a frame came from.
type Origin struct {
	Kind string `json:"kind" enum:"file,sql,code"`
	Name string `json:"name,omitempty" doc:"The file and sheet, or the datasource."`
	Text string `json:"text,omitempty" doc:"The SQL or the code."`
}

// Lineage is what restricts the use of data.
type Lineage struct {
	Scope Scope `json:"scope,omitempty"`
	// Confidential data comes from a datasource. A sandbox that holds any gets no network.
	Confidential bool `json:"confidential,omitempty"`
}
