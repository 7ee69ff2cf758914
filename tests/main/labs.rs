//! `tesla new`, and the labs' answers.
