//! Tests of reading, querying and drawing traces.

mod dialects;
mod expression;
mod layout;
mod query;
mod reading;
mod traces;
