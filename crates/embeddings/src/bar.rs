//! Progress bars. They draw only where stderr is a terminal, and leave nothing behind.

use std::sync::{Mutex, PoisonError};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

fn bar(message: String, counts: &str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{{msg}} {{bar:24}} {counts}, {{eta}} left"));
    let bar = ProgressBar::new(total).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()));
    bar.with_message(message).with_finish(ProgressFinish::AndClear)
}

pub(crate) fn download(file: &str, bytes: u64) -> ProgressBar {
    bar(format!("downloading {file}"), "{bytes}/{total_bytes}", bytes)
}

/// The bar of the entries that are being embedded.
#[derive(Default)]
pub(crate) struct Entries(Mutex<Option<ProgressBar>>);

impl Entries {
    pub(crate) fn show(&self, done: usize, total: usize) {
        let mut shown = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if done >= total {
            *shown = None;
        } else {
            let bar = shown.get_or_insert_with(|| bar("embedding entries".to_owned(), "{pos}/{len}", total as u64));
            bar.set_length(total as u64);
            bar.set_position(done as u64);
        }
    }
}
