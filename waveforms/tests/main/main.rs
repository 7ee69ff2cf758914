//! Tests of reading, querying and drawing traces.

mod expression;
mod query;
mod reading;
mod traces;
