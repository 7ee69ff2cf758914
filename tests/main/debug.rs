//! `tesla debug` and `--log`.
