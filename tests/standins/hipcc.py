"""Builds the real host program against the CPU executor, with tracing.h to report its launches."""

import re
import shutil
import sys
from pathlib import Path

import machine

from collector.builds.caching import cached_folder, key_of

is_nvcc = sys.argv[1] == "nvcc" and bool(sys.argv.pop(1))
if sys.argv[1:] == ["--version"] and is_nvcc:
    print("Cuda compilation tools, release 13.0, V13.0.88")
    sys.exit(0)
if sys.argv[1:] == ["--version"]:
    print(f"HIP version: {machine.SETTINGS['release']}.53211\nAMD clang version 22.0.0git")
    print(f"InstalledDir: {Path.home()}/rocm/llvm/bin")
    sys.exit(0)
machine.log_call("hipcc")
if is_nvcc and ("cu" not in sys.argv or any(word.startswith("-m") for word in sys.argv)):
    sys.exit("nvcc fatal   : Unknown option, or a file that it does not know what to do with")
if ("-arch=sm_90" if is_nvcc else f"--offload-arch={machine.ALL_GPUS[0][0]}") not in sys.argv:
    sys.exit("error: the binary would not run on this device")
source = next(Path(word) for word in sys.argv[1:] if word.endswith((".hip", ".cu"))).resolve()
text = "".join(path.read_text() for path in sorted(source.parent.rglob("*")) if path.is_file())
if not is_nvcc and re.search(r"_sync\(0xffffffff,", text):
    sys.exit("error: static assertion failed: The mask must be a 64-bit integer.")

if source.name != "ke_host.hip":
    # Only the macro reports a launch to the stand-in profiler.
    launch = r"(\w+)<<<([^,]+),([^,]+)>>>\("
    source.write_text(re.sub(launch, r"hipLaunchKernelGGL(\1,\2,\3, 0, 0, ", source.read_text()))
cache = Path(machine.SETTINGS["cache"]) / "standin"
cache.mkdir(exist_ok=True)
flags = [word for word in sys.argv if word.startswith(("-I", "-D"))]
flags += ["-include", str(Path(__file__).with_name("tracing.h"))]
flags += ["-DSTANDIN_WARP_32"] * is_nvcc


def build(folder):
    from collector.executor.building import CpuBuilder, CpuJob
    from collector.executor.compile_errors import BuildError

    try:
        job = CpuJob(Path.cwd(), (source.name,), tuple(flags), is_nvcc)
        binary = CpuBuilder(cache).build(job, 32 if is_nvcc else 64)
        errors = list(binary.refusals.values())
    except BuildError as error:
        errors = [error.diagnostic]
    if errors:
        sys.exit("\n".join(e.output or f"{e.symptom}:1: error: {e.summary}" for e in errors))
    shutil.copy(binary.path, folder / "app")


built = cached_folder(cache, key_of(text, source.name, flags), build)
shutil.copy(built / "app", sys.argv[sys.argv.index("-o") + 1])
for kernel in re.findall(r'launched\("(\w+)', "" if is_nvcc else source.read_text()):
    remarks = {"Function Name": f"_Z{len(kernel)}{kernel}Pfi", "VGPRs": 12, "VGPRs Spill": 0}
    for key, value in remarks.items():
        print(f"k.hip:3:1: remark:     {key}: {value} [-Rpass-analysis]", file=sys.stderr)
