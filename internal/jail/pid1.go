package jail

import (
	"debug/elf"
	"encoding/binary"
)

const initPath = "/.init"

// initProgram returns the executable that is PID 1 in every jail. A guest can't
// be PID 1 itself: the kernel would drop its abort() and leave it every orphan.
//
// The program enters seccomp's strict mode and sleeps in a read. It inherits an
// ignored SIGCHLD, so the kernel reaps for it. It is spelt out in machine code
// because it starts once per sandbox, and anything with a runtime would cost more
// than the rest of the jail.
func initProgram() []byte {
	const (
		loadAddress = 0x400000
		headerSize  = 64
		segmentSize = 56
		codeOffset  = headerSize + segmentSize
	)
	size := uint64(codeOffset + len(initCode))
	headers := struct {
		elf.Header64
		elf.Prog64
	}{
		elf.Header64{
			Ident: [16]byte{0x7f, 'E', 'L', 'F', byte(elf.ELFCLASS64), byte(elf.ELFDATA2LSB), byte(elf.EV_CURRENT)},
			Type:  uint16(elf.ET_EXEC), Machine: uint16(initMachine), Version: uint32(elf.EV_CURRENT),
			Entry: loadAddress + codeOffset, Phoff: headerSize, Ehsize: headerSize, Phentsize: segmentSize, Phnum: 1,
		},
		elf.Prog64{
			Type: uint32(elf.PT_LOAD), Flags: uint32(elf.PF_R | elf.PF_X),
			Vaddr: loadAddress, Filesz: size, Memsz: size, Align: 0x10000,
		},
	}
	program, _ := binary.Append(nil, binary.LittleEndian, headers) // fixed-size fields can't fail
	return append(program, initCode...)
}
