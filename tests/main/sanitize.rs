//! `tesla run --sanitize`.
