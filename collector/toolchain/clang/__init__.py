"""The clang that reads GPU code, with HIP's headers and AMD's device libraries."""
