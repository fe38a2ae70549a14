package jail

import "encoding/binary"

// A plan is a list of system calls, with the memory that they point to. Go can't
// run in the fork of another program, so the fork is sent one and makes the calls.
// Each must succeed.
type plan struct {
	Calls  []call `json:"calls"`
	Memory []byte `json:"memory"`
	// Pointers are the places in Memory that hold an offset into it. The fork adds
	// Memory's address to each.
	Pointers []int `json:"pointers"`

	step string
}

type call struct {
	Step   string   `json:"step"`
	Number uintptr  `json:"number"`
	Args   [6]int64 `json:"args"`
	// Pointers has a bit for each argument that is an offset into Memory.
	Pointers uint8 `json:"pointers"`
}

// An offset is a pointer into a plan's memory.
type offset int

// begin names the calls that follow.
func (p *plan) begin(step string) { p.step = step }

// call adds a call whose arguments are ints, offsets or C strings.
func (p *plan) call(number uintptr, args ...any) {
	c := call{Step: p.step, Number: number}
	for i, arg := range args {
		if text, ok := arg.(string); ok {
			arg = p.text(text)
		}
		if pointer, ok := arg.(offset); ok {
			c.Pointers |= 1 << i
			arg = int(pointer)
		}
		c.Args[i] = int64(arg.(int))
	}
	p.Calls = append(p.Calls, c)
}

// data stores a value of fixed size, aligned.
func (p *plan) data(value any) offset {
	p.Memory = append(p.Memory, make([]byte, -len(p.Memory)&7)...)
	start := offset(len(p.Memory))
	p.Memory, _ = binary.Append(p.Memory, binary.NativeEndian, value) // callers pass fixed-size values
	return start
}

func (p *plan) text(s string) offset { return p.data([]byte(s + "\x00")) }

// pointer stores a pointer to target.
func (p *plan) pointer(target offset) {
	p.Pointers = append(p.Pointers, int(p.data(uint64(target))))
}

// texts stores a null-terminated array of C strings.
func (p *plan) texts(values []string) offset {
	targets := make([]offset, len(values))
	for i, value := range values {
		targets[i] = p.text(value)
	}
	start := p.data([]byte{})
	for _, target := range targets {
		p.pointer(target)
	}
	p.data(uint64(0))
	return start
}
