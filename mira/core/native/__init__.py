"""Compiled kernels: their cache, their threads, and SIMD vectors."""
