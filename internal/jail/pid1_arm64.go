package jail

import "debug/elf"

const initMachine = elf.EM_AARCH64

const initCode = "" +
	"\xe8\x14\x80\xd2" + // mov x8, SYS_prctl
	"\xc0\x02\x80\xd2" + // mov x0, PR_SET_SECCOMP
	"\x21\x00\x80\xd2" + // mov x1, SECCOMP_MODE_STRICT
	"\x01\x00\x00\xd4" + // svc 0
	"\xe8\x07\x80\xd2" + // mov x8, SYS_read
	"\x00\x00\x80\xd2" + // mov x0, 0
	"\xe1\x03\x00\x91" + // mov x1, sp
	"\x22\x00\x80\xd2" + // mov x2, 1
	"\x01\x00\x00\xd4" + // svc 0
	"\xa8\x0b\x80\xd2" + // mov x8, SYS_exit
	"\x01\x00\x00\xd4" //   svc 0
