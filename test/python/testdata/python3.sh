# Runs each case with the warm python3 and with the real interpreter, and prints where they differ.
real=/opt/glovebox/python/bin/python
mkdir /tmp/cases && cd /tmp/cases

cat > describe.py <<'END'
import os, sys
print(sys.argv, sys.orig_argv, sys.path, sys.executable, sys.flags, __name__, __file__, sorted(globals()), os.getcwd())
END
cat > fail.py <<'END'
def inner():
    try: {}["key"]
    except KeyError as error: raise ValueError("é") from error
inner()
END
cat > ending.py <<'END'
import atexit, threading, time
class Last:
    def __del__(self): print("finalised", time.__name__)
last, file = Last(), open("unclosed", "w")
file.write("kept")
atexit.register(print, "at exit")
threading.Timer(0.05, print, ["thread"]).start()
END
cat > pool.py <<'END'
import multiprocessing as mp
def square(n): return n * n
if __name__ == "__main__":
    with mp.Pool(1) as pool: print(pool.map(square, [3]))
END
cat > waits.py <<'END'
import signal, sys, time
signal.signal(signal.SIGUSR1, lambda *_: sys.exit(9))
if sys.argv[1] == "INT": signal.signal(signal.SIGINT, signal.default_int_handler)
try: open("ready", "w").close(); time.sleep(60)
finally: print("finally")
END
cat > counts.py <<'END'
import signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGRTMIN])  # these queue, so none is lost
open("ready", "w").close()
signal.sigwait([signal.SIGRTMIN])
print("again" if signal.sigtimedwait([signal.SIGRTMIN], 0.2) else "once")
END
mkdir -p package shadow && cp describe.py package/__main__.py && ln -s ../describe.py package/link.py
echo 'print("mine")' > shadow/calendar.py && echo 'import calendar' > shadow/main.py
printf '#!/usr/bin/env python3\nprint("by its first line")\n' > program && chmod +x program

signalled() {
  rm -f ready; mkfifo ready
  # A fork that outlived its client would keep this pipe open, and print at last.
  { $py waits.py "$1" & cat ready; kill -s "$1" $!; wait $!; echo "ended with $?"; } 2>/dev/null | cat
}

signalled_as_a_group() {
  rm -f ready; mkfifo ready
  set -m; { set +m; trap : RTMIN; $py counts.py; :; } & set +m
  cat ready; kill -s RTMIN -- -$!; wait $!
}

# Those from missing.py on are cases that a fork must leave to the real interpreter.
cases=$(cat <<'END'
$py describe.py 'a b' '' -c é $'\xff'
$py -u ./package/link.py
$py -m package x
$py - x < describe.py
cat describe.py | $py
$py -c 'import sys; print(sys.argv, sys.path[0], sorted(globals()), sys.get_int_max_str_digits())' x
(cd package; umask 027; A=$'1\n2' USER= $py -c 'import os; del os.environ["_"]; print(sorted(os.environ.items()), os.getcwd(), os.umask(0)); os.system("echo $A")')
$py -c 'import os; print(os.listdir("/proc/self/fd"), os.get_inheritable(7)); os.write(7, b"seven")' 7>seven; cat seven
{ $py -c 'import os; print(os.read(0, 3))'; head -c 3; } < fail.py
$py -c 'import sys; print(sys.stdin, sys.stdout, sys.stderr.errors, sys.stdout.seekable(), file=sys.stderr)' <&- >out
$py -c 'while True: print("y" * 999)' | head -c 1; echo "${PIPESTATUS[@]}"
$py -c 'input("? ")' </dev/null
$py -c 'import sys; sys.exit(259)'
$py -c 'exit("words")'
$py -c 'import os; os._exit(4)'
$py -c 'import os; os.execvp("sh", ["sh", "-c", "exit 5"])'
$py -c 'import os; pid = os.fork(); exit(os.waitpid(pid, 0)[1] // 256 + 1 if pid else 6)'
{ $py -c 'import os; os.abort()'; } 2>/dev/null
$py -c 'raise KeyboardInterrupt'
(trap '' HUP; $py -c 'import signal as s; print([s.getsignal(n) for n in range(1, 32)], s.pthread_sigmask(0, []))')
signalled TERM
signalled INT
signalled USR1
signalled KILL
signalled_as_a_group
$py fail.py
$py -m fail
$py < fail.py
$py -c 'def f(:'
$py -c 'import no_such_module'
$py -c 'import warnings; warnings.warn("old", DeprecationWarning)'
$py -m no_such_module
$py ending.py; cat unclosed
$py pool.py
$py missing.py
$py shadow/main.py
$py -O -c 'print(__debug__)'
$py package
$py <(echo 'print(1)')
PYTHONHASHSEED=1 $py -c 'print(hash("a"))'
TZ=Asia/Tokyo $py -c 'import time; print(time.tzname)'
(ulimit -n 99; $py -c 'import resource as r; print(r.getrlimit(r.RLIMIT_NOFILE))')
nice $py -c 'import os; print(os.nice(0))'
END
)
while IFS= read -r case; do
  for py in python3 $real; do
    (eval "$case"; echo "status $?") > "/tmp/${py##*/}.out" 2>&1 </dev/null
  done
  diff /tmp/python3.out /tmp/python.out || echo "in: $case"
done <<< "$cases"

./program
# The comparison says nothing unless python3 is a fork, and the other is not.
for py in python3 $real; do $py -c 'import sys; print("pandas" in sys.modules)'; done
