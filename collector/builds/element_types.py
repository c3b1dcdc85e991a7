"""The dtype of each C++ type that a kernel takes."""

import re

_DTYPES = {
    r"float": "float32",
    r"double": "float64",
    r"(__)?half|_Float16": "float16",
    r"(__)?(nv|hip)_bfloat16": "bfloat16",
    r"__nv_fp8_e4m3": "float8_e4m3fn",
    r"__nv_fp8_e5m2": "float8_e5m2",
    r"__hip_fp8_e4m3_fnuz": "float8_e4m3fnuz",
    r"__hip_fp8_e5m2_fnuz": "float8_e5m2fnuz",
    r"(signed )?char|int8_t": "int8",
    r"u(nsigned )?char|uint8_t|bool": "uint8",
    r"short( int)?|int16_t": "int16",
    r"u(nsigned )?short( int)?|uint16_t": "uint16",
    r"(signed )?int|int32_t": "int32",
    r"unsigned( int)?|uint|uint32_t": "uint32",
    r"(long ?)+(int)?|int64_t|ptrdiff_t|ssize_t": "int64",
    r"u(nsigned )?(long ?)+(int)?|uint64_t|size_t": "uint64",
}


def element_of(kind: str) -> tuple[str | None, int]:
    """A type's dtype, and how many of them it holds: float4 is four of float32."""
    for base, count in ((kind, "1"), (kind[:-1], kind[-1:])):
        for pattern, dtype in _DTYPES.items():
            if count in ("1", "2", "3", "4") and re.fullmatch(pattern, base):
                return dtype, int(count)
    return None, 1


def bytes_of(dtype: str) -> int:
    return int(re.findall(r"\d+", dtype)[0]) // 8
