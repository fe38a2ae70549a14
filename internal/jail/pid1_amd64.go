package jail

import "debug/elf"

const initMachine = elf.EM_X86_64

const initCode = "" +
	"\xb8\x9d\x00\x00\x00" + // mov eax, SYS_prctl
	"\xbf\x16\x00\x00\x00" + // mov edi, PR_SET_SECCOMP
	"\xbe\x01\x00\x00\x00" + // mov esi, SECCOMP_MODE_STRICT
	"\x0f\x05" + //             syscall
	"\x31\xc0" + //             xor eax, eax (SYS_read)
	"\x31\xff" + //             xor edi, edi
	"\x48\x89\xe6" + //         mov rsi, rsp
	"\xba\x01\x00\x00\x00" + // mov edx, 1
	"\x0f\x05" + //             syscall
	"\xb8\x3c\x00\x00\x00" + // mov eax, SYS_exit
	"\x0f\x05" //               syscall
