"""The parts of the pinned toolchain, and the exact files that each is unpacked from."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Download:
    """`name` is a file of conda-forge's channel, or a requirement for pip."""

    name: str
    size: int
    sha256: str


@dataclass(frozen=True)
class ToolchainPart:
    """A part is installed whole or not at all. Give it a new `folder` when its files change."""

    title: str
    folder: str
    # The most that it takes on disk while it is installed, rounded up.
    disk_size: int
    packages: tuple[Download, ...]
    wheel: Download | None = None

    @property
    def size(self) -> int:
        return sum(file.size for file in (*self.packages, self.wheel) if file)


HIP = ToolchainPart(
    "HIP 6.2's headers and AMD's device libraries",
    "hip-6.2",
    350_000_000,
    (
        Download(
            "linux-64/rocm-device-libs-6.4.3-hc43e286_0.conda",
            560_187,
            "40ffc06c3bd954d703d98287ef7c9d412684b5cbf6466d012accbed6d9cff1af",
        ),
    ),
    # Triton ships AMD's headers. Only data is taken, so one platform's wheel serves every machine.
    Download(
        "triton==3.4.0",
        155_531_138,
        "7b70f5e6a41e52e48cfc087436c8a28c17ff98db369447bcaff3b887a3ab4467",
    ),
)
WHEEL_TAGS = ("--python-version=3.11", "--platform=manylinux_2_28_x86_64")
HEADERS_IN_WHEEL = "triton/backends/amd/include/"
# A clang cannot read the bitcode of a later one, and this one wrote the device libraries.
LLVM_RELEASE = 19

CLANG = ToolchainPart(
    "clang 19",
    "clang-19.1.7",
    550_000_000,
    (
        Download(
            "linux-64/clang-19-19.1.7-default_h99862b1_8.conda",
            775_670,
            "76136780627eb35712f0575dc193a52b0c1dc72c3c3618265b25b52b2d4b5a8a",
        ),
        Download(
            "linux-64/libclang-cpp19.1-19.1.7-default_h99862b1_8.conda",
            20_847_366,
            "815f4dbfd0061239d825b2d8a13e48253e669cd54c55ec0d3c4c20dc8163cadb",
        ),
        Download(
            "linux-64/libllvm19-19.1.7-hf7376ad_2.conda",
            41_033_274,
            "8310e3bf47af086ef9d4434d69139c888e2c13b66d8815d6dc5e7c272a267538",
        ),
        Download(
            "linux-64/llvm-tools-19.1.7-hb700be7_2.conda",
            87_601,
            "6ffcc46246c0f8c0a6cea64333674069838c34e58f4b8bfe33452ed431c6b3bd",
        ),
        Download(
            "linux-64/llvm-tools-19-19.1.7-h3b15d91_2.conda",
            23_196_756,
            "8e432eb9fe310429dbfa6f99678c509d9e677de81de354f2ed89d5a0a75396de",
        ),
        Download(
            "linux-64/lld-19.1.7-hef48ded_1.conda",
            7_106_986,
            "5fcdaa6c67a1a41ffc86a9ec6d6a5074fed6a071a0112a99f1a23f2c31c6ad02",
        ),
        Download(
            "linux-64/libgcc-16.2.0-ha9f2e26_7.conda",
            1_058_444,
            "e031634c3a928f9594eba868bc46ef5230d6571a364a0c63215b06c4563bfcea",
        ),
        Download(
            "linux-64/libstdcxx-16.2.0-h934c35e_7.conda",
            6_615_436,
            "fa7018298629fc429971fffd6ecba3d27a7b02e4e890d6a93ea01ffebe8cb745",
        ),
        Download(
            "linux-64/libzlib-1.3.2-h25fd6f3_3.conda",
            63_713,
            "eb8a0db0aa570124f7d2a93d7c7f596e3390df5e047818d873baad32985fc736",
        ),
        Download(
            "linux-64/zstd-1.5.7-hb78ec9c_7.conda",
            601_301,
            "47d682b9f6d6ec9eb1a6e6c3e75ea6273e899e78fb7fc59f81d39745009fbc60",
        ),
        Download(
            "linux-64/libxml2-16-2.15.4-hf3af7cc_1.conda",
            569_062,
            "d1906463070c21f3215cd5de93164f31c44d5bac6ae9b5d8f5adf42b1e304039",
        ),
        Download(
            "linux-64/liblzma-5.8.3-hb03c661_1.conda",
            112_995,
            "9787df8c22a59c9a70d3e5a10db9ad663485e75e9ccc3f09bd092cb7b95e0dab",
        ),
        Download(
            "linux-64/icu-78.3-py310h44b86e0_2.conda",
            14_459_115,
            "9f07834f0c546ab14d885ce0366285f61f44e326c0edd1fc63b8294e113ae432",
        ),
        Download(
            "linux-64/libiconv-1.18-h0cb94f2_3.conda",
            789_471,
            "f943117edb9cd4d9c61cc972eee5a34291dc55ea7a6e9e38da104995841cbcb6",
        ),
    ),
)

CXX_LIBRARY = ToolchainPart(
    "the C and C++ libraries",
    "libstdc++-13.4",
    400_000_000,
    (
        Download(
            "noarch/sysroot_linux-64-2.28-h4ee821c_9.conda",
            24_008_591,
            "c47299fe37aebb0fcf674b3be588e67e4afb86225be4b0d452c7eb75c086b851",
        ),
        Download(
            "noarch/kernel-headers_linux-64-4.18.0-he073ed8_9.conda",
            1_278_712,
            "41557eeadf641de6aeae49486cef30d02a6912d8da98585d687894afd65b356a",
        ),
        Download(
            "noarch/libstdcxx-devel_linux-64-13.4.0-h6963c3b_120.conda",
            18_953_032,
            "c322903ff3c6330ad9a9da72b2b86503595fc072a7d90405021491168c21701c",
        ),
        Download(
            "noarch/libgcc-devel_linux-64-13.4.0-hd1d28cc_120.conda",
            2_843_917,
            "46f98e05c26957fffbc9224e70fc16218e5bc3d432288b6baf7e89619d517030",
        ),
    ),
)
SYSROOT = "x86_64-conda-linux-gnu/sysroot"
GCC_FOLDER = "lib/gcc/x86_64-conda-linux-gnu/13.4.0"

PARTS = (HIP, CLANG, CXX_LIBRARY)

# Only headers, and those of CUDA 12.4, whose macros the reference has. ROCm does not replace them.
LIBRARIES = ToolchainPart(
    "the headers of cuBLAS, cuRAND, NVTX and Thrust",
    "libraries-12.4",
    40_000_000,
    (
        Download(
            "linux-64/libcublas-dev-12.4.5.8-he02047a_2.conda",
            89_948,
            "b9ba287dd793cd253b863a3da66e474f9d98457a58de2fcb1167c7db7493bcc7",
        ),
        Download(
            "linux-64/libcurand-dev-10.3.5.147-he02047a_2.conda",
            263_511,
            "cf537db09364d70a50a37229e583e945f894a33a76314d8562810089644b5202",
        ),
        Download(
            "linux-64/cuda-nvtx-dev-12.4.127-ha770c72_2.conda",
            50_437,
            "596bea97b29ac2b86e7773d8ea734aa573f8d383b846751e95baaa572c630910",
        ),
        Download(
            "linux-64/cccl-2.3.2-h6103f9b_1.conda",
            1_299_167,
            "66624eb863e8000cfc36c647d9d870b9e05c02ba0a2daa1e45067cfd6710d0b4",
        ),
    ),
)
