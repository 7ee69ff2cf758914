//! Tests of reading, querying and drawing traces.

mod expression;
