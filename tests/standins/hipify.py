"""hipify-perl, which exits 0 whatever it leaves; or, by its first argument, hipify-clang."""

import os
import re
import sys
from pathlib import Path

import machine

flavour = sys.argv.pop(1)
if sys.argv[1] == "--version":
    print("HIP version 7.2.0", file=sys.stderr)
    sys.exit(0)
machine.log_call("hipify")
name = sys.argv[1]
text = Path(name).read_text().replace("cuda_runtime.h", "hip/hip_runtime.h")
text = re.sub(r"\bcuda(Malloc|Free|Memcpy)", r"hip\1", text)
for number, line in enumerate(text.splitlines(), 1):
    if re.search(r"\bcuda[A-Z]", line):
        print(f"  warning: {name}:#{number} : {line}", file=sys.stderr)
if flavour == "perl":
    print(text, end="")
elif any(word.startswith("--cuda-path=") for word in sys.argv):
    Path(sys.argv[sys.argv.index("-o") + 1]).write_text(text)
else:
    sys.exit(f"error: cannot find CUDA installation in {os.sep}usr")
