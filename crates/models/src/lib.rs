//! Model providers, the offline model and the scripted model of a Workforce.
