//! What is said of a `.cu` file's kernels without running them.
