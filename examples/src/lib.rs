//! Programs that show how to build on Workforce.
