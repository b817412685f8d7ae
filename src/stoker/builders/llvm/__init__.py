"""What the builders of LLVM, Clang and ROCm-LLVM share."""
