//! The summary, the roofline and the baseline.
