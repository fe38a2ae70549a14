package seccomp

import (
	"maps"
	"math"
	"slices"

	"golang.org/x/net/bpf"
	"golang.org/x/sys/unix"
)

// Offsets in struct seccomp_data, on a little-endian machine.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

var (
	allow  = bpf.RetConstant{Val: unix.SECCOMP_RET_ALLOW}
	refuse = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)}
	absent = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)}
	// unknownRequest is what a file answers to an ioctl that it doesn't have, so programs expect it.
	unknownRequest = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOTTY)}
	// ignore reports success, and does nothing.
	ignore = bpf.RetConstant{Val: unix.SECCOMP_RET_ERRNO}
)

// firstRecent is where refusals turn from EPERM to ENOSYS, the one error on which
// a C library falls back to an older call. That suits clone3, whose flags lie in
// memory where no filter can read them. The x32 ABI's numbers are above it too.
const firstRecent = unix.SYS_CLONE3

// A rule is the code that decides one system call.
type rule []bpf.Instruction

// A condition tests half of an argument. The low half is all that the kernel
// reads of the numbers that the policy names.
type condition struct {
	arg, mask, value uint32
	high             bool
}

// A match holds if all of its conditions do.
type match []condition

func equal(arg, value uint32) condition {
	return condition{arg: arg, mask: math.MaxUint32, value: value}
}

// withNull adds to a match that an argument is the null pointer.
func (m match) withNull(arg uint32) match {
	return slices.Concat(m, match{equal(arg, 0), {arg: arg, mask: math.MaxUint32, high: true}})
}

func always() rule { return rule{allow} }

func when(alternatives ...match) rule {
	var code rule
	for _, alternative := range alternatives {
		code = append(code, alternative.then(allow)...)
	}
	return append(code, refuse)
}

func unless(c condition) rule { return append(match{c}.then(refuse), allow) }

// then returns verdict if the match holds, and otherwise falls through.
func (m match) then(verdict bpf.Instruction) rule {
	code := rule{verdict}
	for _, c := range slices.Backward(m) {
		offset := argsOffset + 8*c.arg
		if c.high {
			offset += 4
		}
		test := rule{bpf.LoadAbsolute{Off: offset, Size: 4}}
		if c.mask != math.MaxUint32 {
			test = append(test, bpf.ALUOpConstant{Op: bpf.ALUOpAnd, Val: c.mask})
		}
		test = append(test, bpf.JumpIf{Cond: bpf.JumpEqual, Val: c.value, SkipFalse: uint8(len(code))})
		code = append(test, code...)
	}
	return code
}

// A span is the calls from first up to the next span, which share a rule.
type span struct {
	first uint32
	rule  rule
}

// Compile returns the policy's filter. It is a binary search over spans of call
// numbers, which the kernel loads several times sooner than a list of calls.
func (p Policy) Compile() ([]bpf.RawInstruction, error) {
	program := rule{
		bpf.LoadAbsolute{Off: archOffset, Size: 4},
		bpf.JumpIf{Cond: bpf.JumpEqual, Val: auditArch, SkipTrue: 1},
		absent,
		bpf.LoadAbsolute{Off: numberOffset, Size: 4},
	}
	return bpf.Assemble(append(program, search(spans(p.rules()))...))
}

func spans(rules map[uintptr]rule) []span {
	var all []span
	last := max(slices.Max(slices.Collect(maps.Keys(rules))), firstRecent)
	for call := range last + 2 {
		code, listed := rules[call]
		if !listed {
			code = rule{refuse}
			if call >= firstRecent {
				code = rule{absent}
			}
		}
		if len(all) == 0 || !slices.Equal(all[len(all)-1].rule, code) {
			all = append(all, span{uint32(call), code})
		}
	}
	return all
}

func search(all []span) rule {
	if len(all) == 1 {
		return all[0].rule
	}
	middle := len(all) / 2
	below, above := search(all[:middle]), search(all[middle:])
	branch := rule{bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: all[middle].first, SkipTrue: uint8(len(below))}}
	if len(below) > math.MaxUint8 { // too far for a conditional jump
		branch = rule{
			bpf.JumpIf{Cond: bpf.JumpGreaterOrEqual, Val: all[middle].first, SkipFalse: 1},
			bpf.Jump{Skip: uint32(len(below))},
		}
	}
	return slices.Concat(branch, below, above)
}
